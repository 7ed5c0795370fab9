//! Puts a script's error in its author's terms.

use sourcemap::SourceMap;

use crate::{Files, Language, path};

/// Of a long traceback, as many lines as this are kept from each end.
const LINES_AT_EACH_END: usize = 20;

impl Files {
    /// The message and where it happened on one line, then the traceback.
    pub fn explain(&self, message: &str, place: Option<&str>, stack: &str) -> String {
        let (place, mut lines): (_, Vec<_>) = match self.language {
            Some(Language::Python) => (
                place.map(|place| self.python_place(place)),
                stack.lines().map(|line| self.python_line(line)).collect(),
            ),
            _ => self.javascript_frames(stack),
        };
        if lines.len() > 2 * LINES_AT_EACH_END {
            lines.splice(LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END, ["  …".into()]);
        }
        // With no place, the traceback would show nothing of the author's.
        match place {
            Some(place) => format!("{place}: {message}\n{}", lines.join("\n")),
            None => message.into(),
        }
    }

    fn python_place(&self, place: &str) -> String {
        place
            .rsplit_once(':')
            .map_or(place.into(), |(file, line)| format!("{}:{line}", self.name_of(file)))
    }

    fn python_line(&self, line: &str) -> String {
        match line.strip_prefix("  File \"").and_then(|rest| rest.split_once('"')) {
            Some((file, rest)) => format!("  File \"{}\"{rest}", self.name_of(file)),
            None => line.into(),
        }
    }

    /// The innermost place in the author's own files, and each frame but the SDK's.
    fn javascript_frames(&self, stack: &str) -> (Option<String>, Vec<String>) {
        let map = self
            .read(&format!("{}.map", self.entry()))
            .and_then(|map| SourceMap::from_slice(map).ok());
        let (mut own, mut lines) = (None, Vec::new());
        for (function, file, line, column) in stack.lines().filter_map(frame) {
            let bundled = map.as_ref().filter(|_| file == self.entry());
            let token = bundled
                .and_then(|map| map.lookup_token(line.saturating_sub(1), column.saturating_sub(1)));
            let (name, line) = match token
                .as_ref()
                .and_then(|token| Some((token.get_source()?, token.get_src_line())))
            {
                Some((source, line)) => (source.into(), line.saturating_add(1)),
                None if file.starts_with(path::SDK) || self.read(file).is_none() => continue,
                None => (self.name_of(file), line),
            };
            if !name.contains("node_modules/") {
                own.get_or_insert(format!("{name}:{line}"));
            }
            lines.push(format!("  at {function} ({name}:{line})"));
        }
        (own, lines)
    }
}

/// From `at FUNCTION (FILE:LINE:COLUMN)`, or `at FILE:LINE:COLUMN` for a syntax error.
fn frame(line: &str) -> Option<(&str, &str, u32, u32)> {
    let line = line.trim().strip_prefix("at ")?;
    let (function, place) =
        line.strip_suffix(')').and_then(|line| line.split_once(" (")).unwrap_or(("<module>", line));
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((function, parts.next()?, line, column))
}
