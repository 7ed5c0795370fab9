//! What `verify` found.

use crate::screen::{BAD, BOLD, GOOD, Text};
use crate::statement::{Line, Statement};

pub fn statement(found: &Statement, in_full: bool) -> Text {
    let mut text = Text::default();
    if !found.verified {
        text.put(BAD, "not verified: ").line(&found.run);
        found.failures.iter().for_each(|failure| _ = text.line(format!("  - {failure}")));
        return text;
    }
    let rows = |text: &mut Text, lines: &[Line]| {
        lines.iter().for_each(|it| _ = text.row(it.about, &it.text))
    };
    text.put(GOOD, "verified: ").line(&found.run);
    rows(&mut text, &found.checked);
    if in_full {
        rows(text.line("").put(BOLD, "by its own account").line(""), &found.account);
        text.line("").put(BOLD, "not proven").line("");
        found.unproven.iter().for_each(|what| _ = text.line(format!("  - {what}")));
    }
    text
}
