//! The allowed-signers file of ssh-keygen(1).

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use sealbench_record::read_bounded;
use ssh_key::PublicKey;
use wildmatch::WildMatch;

use crate::{Error, NAMESPACE};

const MAX_FILE_MB: u64 = 16;

pub struct Entry {
    pub principals: String,
    pub key: PublicKey,
    pub is_authority: bool,
    namespaces: Option<String>,
    valid_after: Option<Timestamp>,
    valid_before: Option<Timestamp>,
}

/// A line that cannot be understood is an error, since it may have been meant to restrict a key.
pub fn read(path: &Path) -> Result<Vec<Entry>, Error> {
    let fail = |why: String| Error::Signers { path: path.into(), why };
    let bytes = read_bounded(path, MAX_FILE_MB).map_err(|error| fail(error.to_string()))?;
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    let text = String::from_utf8_lossy(&bytes);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if !line.is_empty() && !line.starts_with('#') {
            match Entry::parse(line) {
                Ok(entry) => entries.push(entry),
                Err(why) => problems.push(format!("line {number}: {why}")),
            }
        }
    }
    problems.truncate(5);
    match (&*entries, &*problems) {
        ([], []) => Err(fail("it lists no key".into())),
        (_, []) => Ok(entries),
        _ => Err(fail(problems.join("; "))),
    }
}

impl Entry {
    fn parse(line: &str) -> Result<Self, String> {
        let words = split_outside_quotes(line, char::is_whitespace);
        let key_at = |at: usize| PublicKey::from_openssh(&words.get(at..at + 2)?.join(" ")).ok();
        let (key, options) = match (key_at(1), key_at(2)) {
            (Some(key), _) => (key, ""),
            (_, Some(key)) => (key, words[1]),
            _ if key_at(0).is_some() => return Err("the signer's name must come first".into()),
            _ => return Err("it is not `NAME [OPTIONS] KEY-TYPE KEY`".into()),
        };
        let (namespaces, valid_after, valid_before) = Default::default();
        let principals = words[0].replace('"', "");
        let mut entry =
            Self { principals, key, is_authority: false, namespaces, valid_after, valid_before };
        for option in split_outside_quotes(options, |letter| letter == ',') {
            entry.set(option)?;
        }
        Ok(entry)
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let quoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        let value = quoted.ok_or_else(|| format!("`{name}` needs a value in double quotes"));
        let was_set = match &*name.to_lowercase() {
            "cert-authority" => std::mem::replace(&mut self.is_authority, true),
            "namespaces" => self.namespaces.replace(value?.into()).is_some(),
            "valid-after" => self.valid_after.replace(parse_time(value?)?).is_some(),
            "valid-before" => self.valid_before.replace(parse_time(value?)?).is_some(),
            _ => return Err(format!("{name:?} is not an option")),
        };
        if was_set { Err(format!("`{name}` is given twice")) } else { Ok(()) }
    }

    /// Why its key does not count, as the end of a sentence about that key.
    pub fn objection(&self, now: Timestamp) -> Option<String> {
        if self.is_authority {
            Some("is listed as a `cert-authority`, and those are not supported".into())
        } else if self.namespaces.as_deref().is_some_and(|list| !is_listed(NAMESPACE, list)) {
            Some(format!("is not allowed for the namespace \"{NAMESPACE}\""))
        } else if let Some(start) = self.valid_after.filter(|start| now < *start) {
            Some(format!("is not valid until {start}"))
        } else {
            let end = self.valid_before.filter(|end| now.as_second() > end.as_second());
            end.map(|end| format!("expired at {end}"))
        }
    }
}

fn split_outside_quotes(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut is_quoted = false;
    let parts = text.split(|letter| {
        is_quoted ^= letter == '"';
        !is_quoted && is_separator(letter)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// A pattern that begins with `!` rules a name out, whatever the others say.
fn is_listed(name: &str, patterns: &str) -> bool {
    let matches = |pattern: &str| WildMatch::new(pattern).matches(name);
    let mut patterns = patterns.split(',');
    !patterns.clone().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
        && patterns.any(matches)
}

/// `YYYYMMDD[HHMM[SS]]`, in local time unless a `Z` follows.
fn parse_time(text: &str) -> Result<Timestamp, String> {
    let (digits, zone) = match text.strip_suffix(['Z', 'z']).or(text.strip_suffix("UTC")) {
        Some(digits) => (digits, TimeZone::UTC),
        None => (text, TimeZone::system()),
    };
    let time = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}")).ok();
    time.filter(|_| matches!(digits.len(), 8 | 12 | 14))
        .and_then(|time| zone.to_timestamp(time).ok())
        .ok_or_else(|| format!("{text:?} is not a time such as 20301231 or 203012312359Z"))
}
