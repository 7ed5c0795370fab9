//! Python's JSON as real JSON, within a bound.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::rc::Rc;

/// For a sample, and for the header.
pub const MAX_PART_MB: u64 = 256;
/// A short value takes many times its size in memory, so bytes alone are no bound.
const MAX_PART_VALUES: u64 = 5_000_000;

/// What has been read of the current sample or header.
#[derive(Clone, Copy, Default)]
pub struct Used {
    bytes: u64,
    values: u64,
}

/// Turns a bare `NaN`, `Infinity` or `-Infinity` into `null`.
pub struct Lenient<R> {
    inner: R,
    pub used: Rc<Cell<Used>>,
    state: State,
    ready: io::Cursor<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Between,
    Text,
    Escape,
    /// A minus sign that is held back until it is known what follows.
    Minus,
    /// The letters that remain of a word that was replaced.
    Replaced(&'static [u8]),
}

impl<R: BufRead> Lenient<R> {
    pub fn new(inner: R) -> Self {
        let (used, state, ready) = Default::default();
        Self { inner, used, state, ready }
    }
}

impl<R: BufRead> Read for Lenient<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            let (chunk, mut used) = (self.inner.fill_buf()?, self.used.get());
            if chunk.is_empty() {
                break;
            }
            let mut out = Vec::with_capacity(chunk.len() + 8);
            for &byte in chunk {
                used.values += u64::from(self.state.take(byte, &mut out));
            }
            let length = chunk.len();
            self.inner.consume(length);
            used.bytes += length as u64;
            if used.bytes > MAX_PART_MB << 20 || used.values > MAX_PART_VALUES {
                let most = format!("{MAX_PART_MB} MB or {MAX_PART_VALUES} values");
                return Err(io::Error::other(format!("a part of it has more than {most}")));
            }
            self.used.set(used);
            self.ready = io::Cursor::new(out);
        }
        self.ready.read(buffer)
    }
}

impl State {
    /// Returns whether the byte begins another value of a list or object.
    fn take(&mut self, byte: u8, out: &mut Vec<u8>) -> bool {
        let mut begins_value = false;
        *self = match (*self, byte) {
            (State::Replaced([next, rest @ ..]), _) if byte == *next => {
                *self = State::Replaced(rest);
                return false;
            }
            (State::Between | State::Minus, b'N' | b'I') => {
                out.extend(b"null");
                *self = State::Replaced(if byte == b'N' { b"aN" } else { b"nfinity" });
                return false;
            }
            (State::Between, b'-') => {
                *self = State::Minus;
                return false;
            }
            (State::Minus, _) => {
                out.push(b'-');
                State::Between
            }
            (State::Text, b'"') => State::Between,
            (State::Text, b'\\') => State::Escape,
            (State::Text | State::Escape, _) | (_, b'"') => State::Text,
            _ => {
                begins_value = matches!(byte, b',' | b'[' | b'{');
                State::Between
            }
        };
        out.push(byte);
        begins_value
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn read(text: &str, chunk: usize) -> Value {
        let chunks = io::BufReader::with_capacity(chunk, text.as_bytes());
        serde_json::from_reader(Lenient::new(chunks)).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_bare_words_change_wherever_a_chunk_ends(
            text in r#"(NaN|-Infinity|"|\\|-|,|é)*"#,
            number in -1e30..1e30f64,
            chunk in 1..9usize,
        ) {
            let kept = json!([text, number, -1e-9]);
            let python = format!("[NaN,{kept}, -Infinity,{{\"a\":Infinity}}]");
            prop_assert_eq!(read(&python, chunk), json!([null, kept, null, {"a": null}]));
        }
    }
}
