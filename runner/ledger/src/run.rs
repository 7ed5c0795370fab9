//! One run, as its rows leave it.

use sealbench_record::{Endpoint, Plan, SUBJECT};

use crate::{Ended, Started, Status};

#[derive(Debug, Clone)]
pub struct Run {
    /// With its latest path, group and cap.
    pub filed: Started,
    pub at: String,
    /// Whoever started or resumed it, or a run that its plays are from.
    pub authors: Vec<String>,
    pub resumes: u32,
    /// `None` while it plays, and after a kill.
    pub ended: Option<Ended>,
    /// The reason that was given.
    pub invalidated: Option<String>,
}

impl Run {
    pub fn id(&self) -> &str {
        &self.filed.run
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.filed.group.as_deref() == Some(group)
    }

    /// One word.
    pub fn standing(&self) -> &'static str {
        match &self.ended {
            _ if self.invalidated.is_some() => "invalidated",
            None => "unfinished",
            Some(Ended { status: Status::Incomplete, .. }) => "incomplete",
            Some(Ended { status: Status::Invalid, .. }) => "invalid",
            Some(Ended { status: Status::Complete, .. }) => "complete",
        }
    }

    /// Why it is no fair draw.
    pub(crate) fn flaw(&self) -> Option<String> {
        let flaw = match &self.ended {
            None => "it is unfinished: it was killed, or is still playing",
            Some(Ended { status: Status::Incomplete, .. }) => "it is incomplete",
            Some(Ended { status: Status::Invalid, .. }) => {
                "it is invalid: too many episodes errored, or none was scored"
            }
            Some(_) => return self.flaw_of_plays(),
        };
        self.flaw_of_plays().or(Some(flaw.into()))
    }

    /// The flaws that no rescoring mends.
    pub(crate) fn flaw_of_plays(&self) -> Option<String> {
        let reuses = self.ended.as_ref().is_some_and(|ended| ended.reused_calls > 0);
        let invalidated = self.invalidated.as_ref().map(|why| format!("it was invalidated: {why}"));
        invalidated.or(reuses.then(|| "it reused calls of another run".into()))
    }

    /// Equal for runs that hold the same plays.
    pub(crate) fn draw(&self) -> &str {
        self.filed.sources.last().unwrap_or(&self.filed.run)
    }
}

/// What a run tested, in a few words.
pub fn subject_of(plan: &Plan) -> String {
    let subject = plan.played_by().and_then(|models| models.get(SUBJECT));
    match subject.map(|model| &model.endpoint) {
        Some(Endpoint::Live { model, .. }) => model.clone(),
        Some(Endpoint::Stub(_)) => "stub".into(),
        Some(Endpoint::App { name, .. }) => format!("app {name}"),
        Some(Endpoint::Program { .. }) => "program".into(),
        None => plan.import().and_then(|import| import.model.clone()).unwrap_or("-".into()),
    }
}
