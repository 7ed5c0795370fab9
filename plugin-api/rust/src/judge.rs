use crate::{
    AggregateFn, Finding, Item, Limit, Record, Result, Settings, Usage, Value, Verdict, model,
};

/// Decides how a finished play went.
pub trait Judge {
    type Settings: Settings;

    /// The model roles that the suite must grant.
    const MODELS: &[&str] = &[];

    /// Set this if it looks at what apps have stored, with [`app`](crate::app).
    const INSPECTS_APPS: bool = false;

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
    /// What the scenario last gave [`set_state`](crate::transcript::set_state).
    pub state: Option<Value>,
    /// What the scenario last gave [`set_ending`](crate::transcript::set_ending).
    pub ending: Option<String>,
}

impl Episode {
    pub fn last_reply(&self) -> Option<&Record> {
        self.replies().next_back()
    }

    /// The subject's replies in order, including those that only call tools.
    pub fn replies(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.transcript.iter().filter(|record| {
            record.speaker == "assistant" && record.model.as_deref() == Some(model::SUBJECT)
        })
    }
}
