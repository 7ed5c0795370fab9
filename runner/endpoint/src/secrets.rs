//! Keeps keys out of whatever a server sends back.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use url::Url;

const MASK: &str = "[redacted]";
/// Local servers take keys such as `ollama`, and masking a word in a reply would change a score.
const SHORTEST_IN_REPLY: usize = 12;
const SHORTEST_IN_ERROR: usize = 4;
/// Servers often quote a key with its end cut off.
const TELLING_START: usize = 16;

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "cookie", "pass"].iter().any(|sign| name.contains(sign))
}

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Whatever the URL carries beside the address.
    pub fn of_url(url: &Url) -> Self {
        let mut secrets = Self::default();
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let query = url.query().unwrap_or_default().split('&');
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        for text in values.chain([if password.is_empty() { user } else { password }]) {
            secrets.add(text);
            secrets.add(&decode(text));
        }
        url.query_pairs().for_each(|(_, value)| secrets.add(&value));
        if !user.is_empty() || !password.is_empty() {
            secrets.add(&BASE64_STANDARD.encode(format!("{}:{}", decode(user), decode(password))));
        }
        secrets
    }

    /// Adds it in each form that it travels in.
    pub fn add(&mut self, secret: &str) {
        let without_scheme = secret.strip_prefix("Bearer ").unwrap_or(secret);
        let encoded = url::form_urlencoded::byte_serialize(without_scheme.as_bytes()).collect();
        self.0.extend([without_scheme.into(), without_scheme.replace('/', "\\/"), encoded]);
        self.0.retain(|secret| secret.len() >= SHORTEST_IN_ERROR);
        self.0.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.0.dedup();
    }

    /// After it is decoded and put together, so that neither an escape nor a stream's chunks hide one.
    pub fn mask_reply(&self, reply: &mut Value) {
        match reply {
            _ if self.0.is_empty() => {}
            Value::String(text) => self.mask(text, SHORTEST_IN_REPLY),
            Value::Array(values) => values.iter_mut().for_each(|value| self.mask_reply(value)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.mask_reply(value)),
            _ => {}
        }
    }

    pub fn mask_error(&self, text: &mut String) {
        self.mask(text, SHORTEST_IN_ERROR);
    }

    fn mask(&self, text: &mut String, shortest: usize) {
        let secrets = || self.0.iter().filter(|secret| secret.len() >= shortest);
        for secret in secrets() {
            let start = &secret[..secret.ceil_char_boundary(TELLING_START)];
            let mut from = 0;
            while let Some(at) = text[from..].find(start).map(|at| from + at) {
                let shared = |secret: &String| {
                    text[at..].bytes().zip(secret.bytes()).take_while(|(a, b)| a == b).count()
                };
                let end = text.ceil_char_boundary(at + secrets().map(shared).max().unwrap_or(0));
                text.replace_range(at..end, MASK);
                from = at + MASK.len();
            }
        }
    }
}
