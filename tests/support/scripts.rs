use serde_json::json;

use super::{Project, STUBBED, probe_judge};

const CASE: &str = "[[cases]]\nid = 'one'\ninput = 'hi'\ntarget = 'hi'";

impl Project {
    /// One case, played by this script with these keys, on a stub that says "hi".
    pub fn playing(file: &str, keys: &str, source: &str) -> Self {
        let scenario = format!("[scenario]\nuse = '{file}'\n{keys}");
        Self::scripted(&scenario, &probe_judge("pass")).file(file, source)
    }

    /// The same case, judged by this script.
    pub fn judging(file: &str, keys: &str, source: &str) -> Self {
        let judge = format!("[[judges]]\nuse = '{file}'\n{keys}");
        Self::judged_by(&judge).file(file, source)
    }

    pub fn judged_by(judges: &str) -> Self {
        Self::scripted("[scenario]\nuse = 'qa'", judges)
    }

    fn scripted(scenario: &str, judges: &str) -> Self {
        Self::new(&[scenario, judges, STUBBED, CASE]).stub([json!({"reply": "hi", "repeat": true})])
    }
}
