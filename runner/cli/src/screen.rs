//! The only way to the terminal. Whatever text is put in, no control character comes out.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBT: Style = AnsiColor::Yellow.on_default().bold();

const EXCERPT_CHARS: usize = 200;

#[derive(Default)]
pub struct Text(String);

impl Text {
    /// Adds to the current line.
    pub fn put(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        let _ = write!(self.0, "{style}{}{style:#}", printable(text.as_ref()));
        self
    }

    /// Adds to the current line, and ends it.
    pub fn line(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.put(PLAIN, text).0.push('\n');
        self
    }

    /// Text of many lines, each behind a bar so that none can pass for our own.
    pub fn quote(&mut self, style: Style, text: &str) {
        for line in text.lines() {
            self.put(FAINT, "    │ ").put(style, line).line("");
        }
    }

    pub fn print(&self) -> io::Result<()> {
        anstream::stdout().lock().write_all(self.0.as_bytes())
    }

    pub fn print_to_stderr(&self) {
        // There is nowhere left to say that this failed.
        let _ = anstream::stderr().lock().write_all(self.0.as_bytes());
    }
}

/// Controls, line separators, and the marks that reorder text on the screen.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, is_unsafe, |c| c.escape_default().to_string())
}

/// Prints a JSON document. Its encoder leaves some controls as they are, inside strings.
pub fn print_json(json: &str) -> io::Result<()> {
    let json = escape(json, |c| c != '\n' && is_unsafe(c), |c| format!("\\u{:04x}", u32::from(c)));
    io::stdout().lock().write_all(json.as_bytes())
}

fn escape(
    text: &str,
    is_unsafe: impl Fn(char) -> bool,
    spell: impl Fn(char) -> String,
) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unsafe(c) { safe += &spell(c) } else { safe.push(c) });
    safe.into()
}

/// The start of a text, for one line.
pub fn excerpt(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
