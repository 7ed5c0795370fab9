//! A row as text: `{"row":ROW,"head":"HASH"}`, where the hash is the BLAKE3 of ROW's bytes.

use blake3::Hash;

use crate::Row;

const OPENING: &str = r#"{"row":"#;
const MIDDLE: &str = r#","head":""#;
const CLOSING: &str = r#""}"#;

pub struct Line<'a> {
    pub row: &'a [u8],
    /// As the line states it.
    pub head: &'a str,
}

impl<'a> Line<'a> {
    /// An editor or Git may have added a byte order mark or a carriage return.
    pub fn split(bytes: &'a [u8]) -> Option<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_end();
        let inner = bytes.strip_prefix(OPENING.as_bytes())?.strip_suffix(CLOSING.as_bytes())?;
        let (row, head) = inner.split_last_chunk::<{ 2 * blake3::OUT_LEN }>()?;
        Some(Self { row: row.strip_suffix(MIDDLE.as_bytes())?, head: str::from_utf8(head).ok()? })
    }

    pub fn is_intact(&self) -> bool {
        *blake3::hash(self.row).to_hex() == *self.head
    }
}

/// With its line end.
pub fn render(row: &Row) -> serde_json::Result<(String, Hash)> {
    let row = serde_json::to_string(row)?;
    let head = blake3::hash(row.as_bytes());
    Ok((format!("{OPENING}{row}{MIDDLE}{head}{CLOSING}\n"), head))
}

/// Whether a writer could have been stopped after these bytes. A power cut can leave zeros.
pub fn could_be_torn(bytes: &[u8]) -> bool {
    let begins_a_line = bytes.iter().zip(OPENING.as_bytes()).all(|(a, b)| a == b || *a == 0);
    let mut whole_lines = (0..bytes.len()).filter_map(|end| Line::split(&bytes[..end]));
    begins_a_line && !whole_lines.any(|line| line.is_intact())
}
