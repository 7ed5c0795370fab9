//! Plugins and their data, as a run keeps them.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::sync::Arc;

use blake3::Hash;

use crate::bounded::read_all;
use crate::folder::{BLOBS, MAX_MB};
use crate::{Error, Result, RunFolder};

const PACKED: &str = "zst";
/// A smaller one is written sooner than it is packed.
const PACKED_ABOVE_BYTES: usize = 4 << 20;

/// Bytes that know their hash, and are cheap to clone.
#[derive(Clone)]
pub struct Blob {
    bytes: Arc<Cow<'static, [u8]>>,
    hash: Hash,
    packed: Option<&'static [u8]>,
}

impl Blob {
    pub fn new(bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let bytes = bytes.into();
        Self { hash: blake3::hash(&bytes), bytes: bytes.into(), packed: None }
    }

    /// From its Zstandard form, which is then what a run keeps.
    pub fn packed(packed: &'static [u8]) -> io::Result<Self> {
        Ok(Self { packed: Some(packed), ..Self::new(unpack(packed)?) })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn hash(&self) -> Hash {
        self.hash
    }
}

fn unpack(packed: impl Read) -> io::Result<Vec<u8>> {
    read_all(zstd::Decoder::new(packed)?, MAX_MB)
}

impl RunFolder {
    /// A large one is a hard link to that of `sibling`, a run that this process made, if it can be.
    pub fn keep(&self, blob: &Blob, sibling: Option<&Self>) -> Result<()> {
        let name = format!("{}.{PACKED}", blob.hash);
        let place = |run: &Self| run.file(&Self::blob_name(&name));
        let link = |other| {
            fs::create_dir_all(self.file(BLOBS))
                .and_then(|()| fs::hard_link(place(other), place(self)))
        };
        if sibling.is_some_and(|other| link(other).is_ok()) {
            return Ok(());
        }
        match blob.packed {
            Some(packed) => self.write_in_blobs(&name, |file| file.write_all(packed)),
            None if blob.bytes.len() <= PACKED_ABOVE_BYTES => self.write_blob(blob.bytes()),
            None => {
                self.write_in_blobs(&name, |file| zstd::stream::copy_encode(blob.bytes(), file, 1))
            }
        }
    }

    /// The blob that a plan pins, if the run's copy is that.
    pub fn blob(&self, pinned: &str) -> Result<Blob> {
        let hash = Hash::from_hex(pinned)
            .map_err(|_| Error::malformed(self.path(), "its plan has a pin that is not a hash"))?;
        let name = Self::blob_name(&hash.to_hex());
        let (path, packed) = (self.file(&name), format!("{name}.{PACKED}"));
        let bytes = match self.file(&packed).exists() {
            true => unpack(self.open(&packed)?),
            false if path.exists() => read_all(self.open(&name)?, MAX_MB),
            false => Err(io::Error::other("it is missing")),
        };
        let blob = Blob::new(bytes.map_err(|error| Error::malformed(&path, error))?);
        (blob.hash == hash).then_some(blob).ok_or_else(|| Error::malformed(&path, "it was changed"))
    }
}
