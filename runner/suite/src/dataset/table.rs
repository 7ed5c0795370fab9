//! CSV and TSV. Every cell is text, as it was typed.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead, Read};

use csv::{ByteRecord, StringRecord};

use super::{MAX_ROW_BYTES, Sink, row_too_long};
use crate::row::Row;
use crate::text::{NOT_UTF8, SAVE_AS_UTF8, count_lines};

const HEADER_BYTES: u64 = 1 << 16;
const QUOTING: &str = "put a cell that holds a quote, a line break or the separator in quotes, \
                       and double the quotes inside it";
const HEADER: &str = "the first line must name the columns, with no title above it; \
                      a cell that holds the separator goes in quotes";

pub fn read(text: &mut dyn BufRead, usual: u8, sink: &mut Sink) -> io::Result<()> {
    let mut start = Vec::new();
    text.take(HEADER_BYTES).read_to_end(&mut start)?;
    // Spreadsheets write semicolons where the decimal mark is a comma, and may say so first.
    let (separator, start) = match &start[..] {
        [b's', b'e', b'p', b'=', declared, b'\r' | b'\n', ..] => (*declared, &start[5..]),
        start => {
            let header = start.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next();
            let is_in_header = |mark: &u8| header.unwrap_or_default().contains(mark);
            (
                [usual, b'\t', b';', b',', b'|'].into_iter().find(is_in_header).unwrap_or(usual),
                start,
            )
        }
    };
    let text = &mut start.chain(text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Source {
            text,
            unclaimed: VecDeque::new(),
            claimed: 0,
            line: 1,
            after_cr: false,
        });
    let mut header: Option<Header> = None;
    let mut record = ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        let end = reader.position().byte();
        let (line, raw) = reader.get_mut().claim(end);
        if !is_well_quoted(&raw, &record) {
            sink.problem(line, "a quote in this row is not closed where its cell ends", QUOTING);
            continue;
        }
        let Ok(cells) = StringRecord::from_byte_record(record.clone()) else {
            sink.problem(line, NOT_UTF8, SAVE_AS_UTF8);
            continue;
        };
        match &header {
            _ if cells.iter().all(|cell| cell.trim().is_empty()) => {}
            None => header = Some(Header::new(&cells, line, sink)),
            Some(header) => match header.row(&cells) {
                Ok(row) => sink.row(line, row)?,
                Err(message) => sink.problem(line, message, HEADER),
            },
        }
    }
    Ok(())
}

/// Keeps what the parser has read until a row claims it.
struct Source<'a> {
    text: &'a mut dyn BufRead,
    unclaimed: VecDeque<u8>,
    claimed: u64,
    line: u64,
    after_cr: bool,
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unclaimed.len() > MAX_ROW_BYTES {
            return Err(row_too_long(self.line));
        }
        let length = self.text.read(buffer)?;
        self.unclaimed.extend(&buffer[..length]);
        Ok(length)
    }
}

impl Source<'_> {
    /// The first line and the bytes of the row that ends at this offset.
    fn claim(&mut self, end: u64) -> (u64, Vec<u8>) {
        let mut raw = Vec::from_iter(self.unclaimed.drain(..(end - self.claimed) as usize));
        self.claimed = end;
        // The parser ends a row between the two bytes of a CRLF.
        let counted = u64::from(self.after_cr && raw.starts_with(b"\n"));
        self.after_cr = raw.ends_with(b"\r");
        let row = raw.split_off(raw.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        let line = self.line + count_lines(&raw) - counted;
        self.line = line + count_lines(&row);
        (line, row)
    }
}

/// The parser takes anything: a stray quote would silently lose characters, or swallow rows.
fn is_well_quoted(mut raw: &[u8], record: &ByteRecord) -> bool {
    record.iter().all(|cell| {
        let mut written = cell.to_vec();
        if raw.starts_with(b"\"") {
            let parts = Vec::from_iter(cell.split(|byte| *byte == b'"'));
            written = [b"\"", &*parts.join(&b"\"\""[..]), b"\""].concat();
        }
        let is_as_written = raw.starts_with(&written);
        raw = raw.get(written.len() + 1..).unwrap_or_default();
        is_as_written
    })
}

struct Header {
    names: Vec<String>,
    /// It was typed with a space after each separator, so its rows were too.
    is_spaced: bool,
}

impl Header {
    fn new(cells: &StringRecord, line: u64, sink: &mut Sink) -> Self {
        let mut names = Vec::from_iter(cells.iter().map(|name| name.trim().to_owned()));
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let mut seen = HashSet::new();
        for name in names.iter().filter(|name| !name.is_empty() && !seen.insert(*name)) {
            sink.problem(line, format!("two columns are named `{name}`"), "rename one of them");
        }
        let is_spaced = cells.len() > 1 && cells.iter().skip(1).all(|name| name.starts_with(' '));
        Self { names, is_spaced }
    }

    fn row(&self, cells: &StringRecord) -> Result<Row, String> {
        let columns = self.names.len();
        if cells.len() < columns || cells.iter().skip(columns).any(|cell| !cell.trim().is_empty()) {
            return Err(format!(
                "this row has {} cells, and the header has {columns}",
                cells.len()
            ));
        }
        if columns > 1 && self.names.iter().zip(cells).all(|(name, cell)| name == cell.trim()) {
            return Err("this row repeats the header".into());
        }
        // A column without a name is a spreadsheet's margin or a data frame's index.
        let named = self.names.iter().zip(cells).filter(|(name, _)| !name.is_empty());
        let text =
            |cell: &str| if self.is_spaced { cell.trim() } else { cell }.replace("\r\n", "\n");
        Ok(named.map(|(name, cell)| (name.clone(), text(cell).into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Problems;

    fn parse(mut text: &[u8]) -> (Vec<(u64, String)>, u64) {
        let (mut rows, mut problems) = (Vec::new(), Problems::default());
        let mut on_row = |line, row: Row, _: &mut Problems| {
            rows.push((line, row["b"].as_str().unwrap().to_owned()));
            Ok(())
        };
        let mut sink = Sink {
            path: Path::new("t"),
            as_typed: &[],
            problems: &mut problems,
            on_row: &mut on_row,
        };
        read(&mut text, b',', &mut sink).unwrap();
        (rows, problems.count())
    }

    #[test]
    fn stray_quotes_are_problems() {
        for row in [
            "1,\"Hi\" she said\n2,x",
            "1,\"open\n2,x\n",
            "1,\"a\"b\"\n",
            "1,\"a\"\"\n",
            "1,\"a\" \"b\"\n",
        ] {
            assert_eq!(parse(format!("a,b\n{row}").as_bytes()).1, 1, "{row}");
        }
        assert_eq!(parse(b"a,b\n1,5\" nail"), (vec![(2, "5\" nail".into())], 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn written_cells_come_back_with_their_lines(
            cells in prop::collection::vec("[a \",;\té\n]{0,6}", 0..6),
            separator in prop::sample::select(b",;\t".to_vec()),
            crlf: bool,
        ) {
            let end = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
            let mut writer = csv::WriterBuilder::new().delimiter(separator).terminator(end).from_writer(vec![]);
            writer.write_record(["a", "b"]).unwrap();
            let (mut line, mut expected) = (2, Vec::new());
            for cell in cells {
                writer.write_record(["1", &cell]).unwrap();
                expected.push((line, cell.clone()));
                line += 1 + count_lines(cell.as_bytes());
            }
            prop_assert_eq!(parse(&writer.into_inner().unwrap()), (expected, 0));
        }
    }
}
