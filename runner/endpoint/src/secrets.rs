//! Keeps keys out of whatever a server sends back.

use std::borrow::Cow;

use url::Url;

const MASK: &str = "[redacted]";
/// Local servers take keys such as `ollama`, and masking a word in a reply would change a score.
const SHORTEST_IN_REPLY: usize = 12;
const SHORTEST_IN_ERROR: usize = 4;

#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The key, and whatever the URL carries beside the address, in each form that it travels in.
    pub fn new(key: Option<&str>, url: &Url) -> Self {
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let query = url.query().unwrap_or_default().split('&');
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let in_url = values.chain([if password.is_empty() { user } else { password }]);
        let mut secrets: Vec<_> =
            in_url.flat_map(|text| [text.into(), decode(text).into()]).collect();
        secrets.extend(key.map(String::from));
        if !user.is_empty() || !password.is_empty() {
            let login = format!("{}:{}", decode(user), decode(password));
            secrets.push(base64::Engine::encode(&base64::prelude::BASE64_STANDARD, login));
        }
        secrets.extend(url.query_pairs().map(|(_, value)| value.into()));
        let encode =
            |secret: &String| url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        secrets.extend(Vec::<String>::from_iter(secrets.iter().map(encode)));
        // Some JSON encoders escape a slash.
        secrets.extend(Vec::from_iter(secrets.iter().map(|secret| secret.replace('/', "\\/"))));
        secrets.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.dedup();
        Self(secrets)
    }

    pub fn mask_reply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask(text, SHORTEST_IN_REPLY)
    }

    pub fn mask_error<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask(text, SHORTEST_IN_ERROR)
    }

    fn mask<'a>(&self, text: &'a str, shortest: usize) -> Cow<'a, str> {
        let secrets = self.0.iter().filter(|secret| secret.len() >= shortest);
        secrets.fold(text.into(), |text: Cow<str>, secret| {
            if text.contains(secret) { text.replace(secret, MASK).into() } else { text }
        })
    }
}
