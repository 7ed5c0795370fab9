use crate::{AggregateFn, Finding, Item, Limit, Record, Result, Settings, Usage, Verdict, model};

/// Decides how a finished play went.
pub trait Judge {
    type Settings: Settings;

    /// The model roles that the suite must grant.
    const MODELS: &[&str] = &[];

    /// Works out figures of the whole run that are no mean over its episodes, such as BLEU.
    const AGGREGATE: Option<AggregateFn<Self::Settings>> = None;

    /// An error makes the episode `errored`, never failed.
    fn judge(settings: &Self::Settings, episode: &Episode) -> Result<Verdict>;

    /// Looks at the settings before the run. Templates are not yet rendered.
    fn check_settings(_settings: &Self::Settings) -> Vec<Finding> {
        Vec::new()
    }

    /// Looks at each item before the run.
    fn check_item(_settings: &Self::Settings, _item: &Item) -> Option<Finding> {
        None
    }
}

/// A finished play, with the target and hidden fields of its item.
#[derive(Debug, Clone)]
pub struct Episode {
    pub item: Item,
    pub output: String,
    pub transcript: Vec<Record>,
    /// The limit that ended the play, if one did.
    pub stopped_by: Option<Limit>,
    /// What the subject's answered calls took.
    pub usage: Usage,
}

impl Episode {
    pub fn last_reply(&self) -> Option<&Record> {
        self.transcript.iter().rfind(|record| {
            record.speaker == "assistant" && record.model.as_deref() == Some(model::SUBJECT)
        })
    }
}
