//! Words a command's failure, and picks its exit code.

use std::io;

use sealbench_report::Exit;
use sealbench_suite::Problems;

use crate::screen::{BAD, BOLD, PLAIN, Text};
use crate::views::counted;

pub enum Failure {
    /// The user's files are wrong. Nothing was sent.
    Problems(Problems),
    /// An argument or an input is wrong. Nothing was sent.
    Input { message: String, hint: Option<String> },
    /// The command had begun its work and could not end it.
    Unfinished(String),
}

impl Failure {
    pub fn input(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Input { message: message.into(), hint: Some(hint.into()) }
    }

    pub fn report(self) -> Exit {
        let mut text = Text::default();
        let mut error = |message: &str, place: Option<String>, hint: Option<&str>| {
            let (message, detail) = message.split_once('\n').unwrap_or((message, ""));
            text.put(BAD, "error: ").line(message).quote(PLAIN, detail);
            if let Some(place) = place {
                text.line(format!("  --> {place}"));
            }
            if let Some(hint) = hint {
                text.put(BOLD, "help: ").line(hint);
            }
        };
        let exit =
            if matches!(self, Self::Unfinished(_)) { Exit::NoAnswer } else { Exit::BadInput };
        match self {
            Self::Unfinished(message) => error(&message, None, None),
            Self::Input { message, hint } => error(&message, None, hint.as_deref()),
            Self::Problems(problems) => {
                let total = counted(problems.count(), "problem");
                for problem in problems.into_sorted() {
                    let more = if problem.more > 0 {
                        format!(" (and {} more)", problem.more)
                    } else {
                        String::new()
                    };
                    error(
                        &problem.message,
                        Some(format!("{}{more}", problem.place)),
                        Some(&problem.hint),
                    );
                }
                text.line(format!("{total}; nothing was sent"));
            }
        }
        text.print_to_stderr();
        exit
    }
}

impl From<Problems> for Failure {
    fn from(problems: Problems) -> Self {
        Self::Problems(problems)
    }
}

impl From<sealbench_package::Error> for Failure {
    fn from(error: sealbench_package::Error) -> Self {
        Self::input(error.message, error.hint)
    }
}

impl From<sealbench_record::Error> for Failure {
    fn from(error: sealbench_record::Error) -> Self {
        Self::Input { message: error.to_string(), hint: None }
    }
}

/// A reader that has seen enough, such as `head`, changes no result. A full disk does.
pub fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Unfinished(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
