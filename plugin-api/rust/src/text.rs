//! Comparing and quoting text as the built-in judges do.

use std::fmt::Display;

use unicode_normalization::UnicodeNormalization;

const QUOTED_CHARS: usize = 80;

/// Drops the differences that a reader cannot see: line endings, and how a letter is composed.
pub fn comparable(text: &str, ignore_case: bool) -> String {
    let text = text.replace("\r\n", "\n");
    let text = if text.is_ascii() { text } else { text.nfc().collect() };
    // A sigma's lower case depends on its place in the word, which a part of a word cannot know.
    if ignore_case { text.to_lowercase().replace('ς', "σ") } else { text }
}

/// The start of a text, short enough for a verdict's reason.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The start of a text in quotes, without outer white space.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text.trim()))
}

/// The end of a text in quotes, without outer white space.
pub fn quoted_end(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth_back(QUOTED_CHARS) {
        Some((at, cut)) => format!("\"…{}\"", &text[at + cut.len_utf8()..]),
        None => format!("\"{text}\""),
    }
}

/// The last line of an error that first draws its input, as one about a regular expression does.
pub fn cause(error: &impl Display) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}
