//! Whether two runs had the same judges.

use serde_json::{Value, json};

use crate::{Cast, Endpoint, Model, Plan, PluginUse, hash_content};

const DIGITS: usize = 16;

impl Plan {
    /// Equal for casts whose judges, with their settings and models, would give the same results.
    /// An advisory judge counts only where a gate reads it.
    pub fn judges_of(&self, cast: &Cast) -> String {
        let is_gated =
            |name: &str| self.gates.metrics.iter().any(|gate| gate.judge() == Some(name));
        let judges = cast.judges.iter().map(|&index| &self.plugins[index]);
        let counted = judges.filter(|judge| !judge.counting.advisory || is_gated(&judge.name));
        let mut hashes = Vec::from_iter(counted.map(|judge| self.identity(judge)));
        hashes.sort_unstable();
        blake3::hash(hashes.concat().as_bytes()).to_hex()[..DIGITS].into()
    }

    fn identity(&self, judge: &PluginUse) -> String {
        // A built-in goes by its version, so that a new build of it is the same judge.
        let is_builtin = !judge.unconfined && !judge.source.contains(['.', '/', '\\']);
        let code = match is_builtin {
            true => json!([judge.source, judge.version]),
            false => json!([judge.blake3]),
        };
        let models = Value::from_iter(judge.models.iter().map(|role| model(&self.models[role])));
        let files = Value::from_iter(judge.files.iter().map(|file| &*file.blake3));
        let parts = json!([code, judge.settings, files, models, judge.negated, judge.counting]);
        hash_content(&[(String::new(), parts)].into_iter().collect()).to_string()
    }
}

impl Model {
    /// Equal for what is the same model, app or program, wherever it is served.
    pub fn identity_anywhere(&self) -> blake3::Hash {
        blake3::hash(model(self).to_string().as_bytes())
    }
}

fn model(model: &Model) -> Value {
    let what = match &model.endpoint {
        Endpoint::Stub(pin) => &pin.blake3,
        Endpoint::Live { model: name, .. } | Endpoint::App { name, .. } => name,
        Endpoint::Program { source, command, .. } => {
            source.as_ref().map_or(command, |pin| &pin.blake3)
        }
    };
    json!([what, model.version, model.sampling])
}
