//! Checks every row against its own hash and against the row before.

use std::fmt;
use std::io::{self, BufRead, Read};

use serde::Deserialize;

use crate::line::{Line, could_be_torn};
use crate::{FORMAT, Row};

/// Far more than any row takes, so that a crafted line cannot fill the memory.
pub(crate) const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Debug, Default)]
pub struct Chain {
    /// Each row that can be read, with the head after it.
    pub rows: Vec<(Row, String)>,
    /// The last row's hash, which vouches for all the others.
    pub head: Option<String>,
    /// By line, counting from 1.
    pub damage: Vec<(u64, Damage)>,
    /// Whether it ends in part of a row. The next writer takes that in.
    pub is_torn: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Damage {
    NoRow,
    Edited,
    OutOfPlace,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoRow => "is not a row of a ledger",
            Self::Edited => "was edited",
            Self::OutOfPlace => {
                "does not follow the row before it: a row was removed, added, moved or rewritten"
            }
        })
    }
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Chain {
    pub(crate) fn read(mut reader: impl BufRead) -> io::Result<Self> {
        let (mut chain, mut bytes) = (Self::default(), Vec::new());
        for number in 1.. {
            bytes.clear();
            match (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
                0 => break,
                MAX_LINE_BYTES => return Err(io::Error::other("a line is too long to be a row")),
                _ => {}
            }
            let whole = bytes.strip_suffix(b"\n");
            match Line::split(whole.unwrap_or(&bytes)) {
                Some(line) => chain.take(number, &line)?,
                None if bytes.trim_ascii().is_empty() => {}
                None if whole.is_none() && could_be_torn(&bytes) => chain.is_torn = true,
                None => chain.damage.push((number, Damage::NoRow)),
            }
        }
        Ok(chain)
    }

    fn take(&mut self, number: u64, line: &Line) -> io::Result<()> {
        let row = serde_json::from_slice::<Row>(line.row).ok();
        let format = row.as_ref().map(|row| row.format).or_else(|| {
            serde_json::from_slice::<Version>(line.row).ok().map(|version| version.format)
        });
        let previous = self.head.replace(line.head.into());
        let damage = match (&row, format) {
            _ if !line.is_intact() => Some(Damage::Edited),
            (_, Some(found)) if found != FORMAT => {
                return Err(io::Error::other(format!(
                    "line {number} has format {found}, and this sealbench reads format {FORMAT}"
                )));
            }
            (None, _) => Some(Damage::NoRow),
            (Some(row), _) => (row.previous != previous).then_some(Damage::OutOfPlace),
        };
        self.damage.extend(damage.map(|damage| (number, damage)));
        self.rows.extend(row.map(|row| (row, line.head.into())));
        Ok(())
    }

    /// How many rows have been added since the ledger had this head. `None` if it never had.
    pub fn rows_since(&self, head: &str) -> Option<usize> {
        self.rows.iter().rev().position(|(_, after)| after.eq_ignore_ascii_case(head))
    }
}
