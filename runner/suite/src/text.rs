//! Reads a user's file as text, and pins the bytes that were read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sealbench_record::Pin;

pub const NOT_UTF8: &str = "this is not UTF-8 text";
pub const SAVE_AS_UTF8: &str = "save the file as UTF-8 (in a spreadsheet, as \"CSV UTF-8\")";

struct Hashing<'a>(File, &'a mut blake3::Hasher);

impl Read for Hashing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.update(&buffer[..length]);
        Ok(length)
    }
}

/// Gives `read` the file without any byte-order mark. `name` is what the pin calls it.
pub fn read_pinned<T>(
    path: &Path,
    name: &str,
    read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
) -> io::Result<(T, Pin)> {
    let mut hasher = blake3::Hasher::new();
    let file = Hashing(File::open(path)?, &mut hasher);
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let result = read(&mut BufReader::with_capacity(1 << 16, text))?;
    Ok((result, Pin { path: name.into(), blake3: hasher.finalize().to_string() }))
}

/// Line ends in `bytes`, of any of the three kinds.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let ends_line = |(at, byte): &(usize, &u8)| {
        **byte == b'\n' || (**byte == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    bytes.iter().enumerate().filter(ends_line).count() as u64
}
