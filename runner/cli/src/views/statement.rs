//! What `verify` found.

use crate::screen::{BAD, BOLD, DOUBT, GOOD, Text};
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
    let is_partial =
        found.replay.as_ref().is_some_and(|replay| !replay.verdicts_not_recomputed.is_empty());
    let (style, word) = if is_partial {
        (DOUBT, "verified, with verdicts that were not recomputed: ")
    } else {
        (GOOD, "verified: ")
    };
    text.put(style, word).line(&found.run);
    rows(&mut text, &found.checked);
    if in_full {
        rows(text.line("").put(BOLD, "by its own account").line(""), &found.account);
        text.line("").put(BOLD, "not proven").line("");
        found.unproven.iter().for_each(|what| _ = text.line(format!("  - {what}")));
    }
    text
}
