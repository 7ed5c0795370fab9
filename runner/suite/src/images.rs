//! The images that items name. In an item, each becomes `MEDIA TYPE:HASH`.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sealbench_record::{Item, RunFolder};
use serde_json::Value;
use tempfile::TempDir;

use crate::row::Row;
use sealbench_record::read_bounded;

const MAX_IMAGE_MB: u64 = 20;
const HASH_DIGITS: usize = 2 * blake3::OUT_LEN;

#[derive(Default)]
pub struct Images {
    /// Where the bytes of each are.
    files: HashMap<String, PathBuf>,
    /// For those that came as data URLs.
    decoded: Option<TempDir>,
}

impl Images {
    /// Puts each image's name in place of its path, which is relative to `folder`.
    pub(crate) fn take_in(
        &mut self,
        row: &mut Row,
        fields: &[String],
        folder: &Path,
    ) -> Result<(), String> {
        for field in fields {
            let values = match row.get_mut(field) {
                Some(Value::Array(values)) => values.as_mut_slice(),
                Some(one) => std::slice::from_mut(one),
                None => continue,
            };
            for value in values.iter_mut().filter(|value| !value.is_null() && **value != "") {
                let source = value.as_str().ok_or_else(|| io::Error::other("it is not text"));
                let name = source.and_then(|source| self.add(source.trim(), folder));
                *value = name
                    .map_err(|error| format!("cannot use the image in `{field}`: {error}"))?
                    .into();
            }
        }
        Ok(())
    }

    fn add(&mut self, source: &str, folder: &Path) -> io::Result<String> {
        let (bytes, path) =
            match source.strip_prefix("data:").and_then(|url| url.split_once(";base64,")) {
                Some((_, data)) => (BASE64_STANDARD.decode(data).map_err(io::Error::other)?, None),
                None => {
                    // A dataset is not trusted, and must not send the user's other pictures to a model.
                    let folder = folder.canonicalize()?;
                    let path = folder.join(source).canonicalize()?;
                    if !path.starts_with(&folder) || !path.is_file() {
                        return Err(io::Error::other("it is not a file in or below this folder"));
                    }
                    (read_bounded(&path, MAX_IMAGE_MB)?, Some(path))
                }
            };
        let (name, hash) = (name_of(&bytes)?, blake3::hash(&bytes));
        let path = match (path, &mut self.decoded) {
            (Some(path), _) => path,
            (None, decoded) => {
                let folder = decoded.take().map_or_else(TempDir::new, Ok)?;
                let path = decoded.insert(folder).path().join(hash.to_string());
                fs::write(&path, bytes).map(|()| path)?
            }
        };
        self.files.insert(name.clone(), path);
        Ok(name)
    }

    /// Takes in those images of a recorded item that its run keeps.
    pub fn adopt(&mut self, item: &Item, run: &RunFolder) {
        for name in image_names(item) {
            let blob = run.file(&RunFolder::blob_name(&name[name.len() - HASH_DIGITS..]));
            self.files.extend(blob.is_file().then(|| (name.into(), blob)));
        }
    }

    /// The names of an item's images.
    pub fn of<'a>(&self, item: &'a Item) -> impl Iterator<Item = &'a str> {
        image_names(item).filter(|name| self.files.contains_key(*name))
    }

    /// The bytes of an image that [`Self::of`] gave, if they are still the same.
    pub fn read(&self, name: &str) -> Result<Vec<u8>, sealbench_record::Error> {
        let path = &self.files[name];
        let changed = || io::Error::other("it changed while the suite was being read");
        let bytes = read_bounded(path, MAX_IMAGE_MB)
            .and_then(|bytes| (name_of(&bytes)? == name).then_some(bytes).ok_or_else(changed));
        bytes.map_err(sealbench_record::Error::at(path))
    }
}

/// Those of an item's values that have the form of an image's name.
pub fn image_names(item: &Item) -> impl Iterator<Item = &str> {
    let fields = item.fields.values().chain(item.hidden.values()).chain(&item.target);
    let values =
        fields.flat_map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
    values.filter_map(Value::as_str).filter(|text| {
        let hash = text.strip_prefix("image/").and_then(|rest| Some(rest.split_once(':')?.1));
        hash.is_some_and(|hash| blake3::Hash::from_hex(hash).is_ok())
    })
}

fn name_of(bytes: &[u8]) -> io::Result<String> {
    let kind = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => return Err(io::Error::other("it is not a PNG, JPEG, GIF or WebP image")),
    };
    Ok(format!("image/{kind}:{}", blake3::hash(bytes)))
}
