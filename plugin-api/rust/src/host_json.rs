//! The JSON text that the host hands over, as values.

use crate::model::Reply;
use crate::{Record, Value};

/// The host writes only valid JSON. What is nested too deeply to be read stays text.
pub(crate) fn from_host(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

fn object(json: Option<&str>) -> Value {
    json.map_or_else(|| Value::Object(Default::default()), from_host)
}

impl Reply {
    /// What an app or function returned beside its text: an object, which may be empty.
    pub fn fields(&self) -> Value {
        object(self.fields.as_deref())
    }
}

impl Record {
    /// What an app or function returned beside its text: an object, which may be empty.
    pub fn fields(&self) -> Value {
        object(self.fields.as_deref())
    }
}
