//! What `verify` found.

use sealbench_record::RunFolder;
use sealbench_report::Verification;

use super::format::{counted, outcomes};
use crate::screen::{BAD, GOOD, Text};

pub fn verification(folder: &RunFolder, found: &Verification, is_pinned: bool) -> Text {
    let (mut text, path) = (Text::default(), folder.path().to_string_lossy());
    let (Some(report), Some(seal), []) = (&found.report, found.seal, &found.failures[..]) else {
        text.put(BAD, "not verified: ").line(path);
        found.failures.iter().for_each(|failure| _ = text.line(format!("  - {failure}")));
        return text;
    };
    text.put(GOOD, "verified: ").line(path);
    text.row("files", format!("{} as SEAL lists them", counted(found.files as u64, "file")));
    text.row("report", format!("follows from the journal: {}", outcomes(&report.counts)));
    if report.resumes > 0 {
        text.row("resumed", counted(report.resumes, "time"));
    }
    if report.reused_calls > 0 {
        text.row("reused", format!("{} from another run", counted(report.reused_calls, "answer")));
    }
    text.row("digest", &report.digest).row("seal", seal.to_hex());
    text.row(
        "pin",
        if is_pinned { "matches" } else { "none given, so a resealed copy would pass too" },
    );
    text
}
