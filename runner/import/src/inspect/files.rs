//! The two files that Inspect writes: an archive with a member for each sample, and one document.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::Deserializer;
use serde::de::{
    DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};
use zip::ZipArchive;

use super::lenient::{Lenient, MAX_PART_MB, Used};
use super::sample::Sample;
use crate::kind::open_text;

/// Beyond `MAX_PART_MB`, a log may unpack to this many times its own size.
const MAX_GROWTH: u64 = 200;
const HEADER: &str = "header.json";
/// All that there is of the header until the evaluation ends.
const EARLY_HEADER: &str = "_journal/start.json";
const HEADER_KEYS: [&str; 4] = ["status", "eval", "results", "error"];

pub type OnSample<'a> = &'a mut dyn FnMut(Sample) -> io::Result<()>;

/// How many more bytes a log may unpack to, through compression or attachments.
pub struct Room(Cell<u64>);

impl Room {
    pub fn of(log: &Path) -> io::Result<Self> {
        Ok(Self((log.metadata()?.len().saturating_mul(MAX_GROWTH) + (MAX_PART_MB << 20)).into()))
    }

    pub fn take(&self, bytes: u64) -> io::Result<()> {
        let left = self.0.get().checked_sub(bytes).ok_or_else(|| {
            io::Error::other(format!("it unpacks to more than {MAX_GROWTH} times its size"))
        });
        left.map(|left| self.0.set(left))
    }
}

/// Returns the header. Members are read in memory, so no name of theirs is ever a path.
pub fn read_archive(path: &Path, room: &Room, on_sample: OnSample) -> io::Result<Value> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(|error| {
        io::Error::other(format!("it is not a whole archive, and may have been cut short: {error}"))
    })?;
    let header = [HEADER, EARLY_HEADER].into_iter().find_map(|name| archive.index_for_name(name));
    let header = header.ok_or_else(|| io::Error::other(format!("this archive has no {HEADER}")))?;
    // Of two members with one name, the archive lists only the later.
    let mut samples = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index)?;
        let (name, is_sample) = (member.name(), member.name().starts_with("samples/"));
        if index != header && (!is_sample || member.is_dir()) {
            continue;
        }
        let refusal = if member.is_symlink() {
            "is a link".into()
        } else if member.size() > MAX_PART_MB << 20 {
            format!("unpacks to more than {MAX_PART_MB} MB")
        } else if let Some(order) = order_of(name).or((index == header).then(<_>::default)) {
            room.take(member.size())?;
            samples.extend(is_sample.then_some((order, index)));
            continue;
        } else {
            "is not a whole sample, and samples in chunks are not supported".into()
        };
        return Err(io::Error::other(format!("its member {name:.100} {refusal}")));
    }
    samples.sort();
    let header = read_member(&mut archive, header)?;
    samples.into_iter().try_for_each(|(_, at)| on_sample(read_member(&mut archive, at)?))?;
    Ok(header)
}

/// By epoch and id, as in the document. The archive has them in the order in which they ended.
fn order_of(name: &str) -> Option<(u64, String)> {
    let (id, epoch) =
        name.strip_prefix("samples/")?.strip_suffix(".json")?.rsplit_once("_epoch_")?;
    let id = if id.parse::<u64>().is_ok() { format!("{id:0>20}") } else { id.into() };
    Some((epoch.parse().ok()?, id))
}

fn read_member<T: DeserializeOwned>(
    archive: &mut ZipArchive<BufReader<File>>,
    index: usize,
) -> io::Result<T> {
    let name = format!("{:.100}", archive.name_for_index(index).unwrap_or_default());
    let mut read = || {
        let member = archive.by_index(index)?;
        // A member may lie about its size. One byte more lets an honest one reach its checksum.
        let (stated, mut bytes) = (member.size(), Vec::new());
        let mut member = BufReader::new(member.take(stated + 1));
        Lenient::new(&mut member).read_to_end(&mut bytes)?;
        if member.get_ref().limit() == 0 {
            return Err(io::Error::other("it is larger than the archive says"));
        }
        Ok(serde_json::from_slice(&bytes)?)
    };
    read().map_err(|error| io::Error::other(format!("its member {name} cannot be read: {error}")))
}

/// Returns the header. Only one sample is in memory at a time.
pub fn read_document(path: &Path, on_sample: OnSample) -> io::Result<Value> {
    let text = Lenient::new(open_text(path)?);
    let used = text.used.clone();
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(text));
    let header = parser.deserialize_map(Document(Samples { used: &used, on_sample }));
    header.and_then(|header| parser.end().map(|()| header)).map_err(|error| match error.is_eof() {
        true => io::Error::other("it ends in the middle, so it was cut short"),
        false => error.into(),
    })
}

struct Document<'a>(Samples<'a>);

struct Samples<'a> {
    used: &'a Cell<Used>,
    on_sample: OnSample<'a>,
}

impl<'de> Visitor<'de> for Document<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an Inspect log")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut header = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            self.0.used.take();
            match &*key {
                "samples" => map.next_value_seed(&mut self.0)?,
                name if HEADER_KEYS.contains(&name) => _ = header.insert(key, map.next_value()?),
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(header.into())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Samples<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, samples: D) -> Result<(), D::Error> {
        samples.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Samples<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a list of samples")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut samples: A) -> Result<(), A::Error> {
        while let Some(sample) = samples.next_element()? {
            (self.on_sample)(sample).map_err(A::Error::custom)?;
            self.used.take();
        }
        Ok(())
    }
}
