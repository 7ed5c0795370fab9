//! The variables of `.env` files.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use crate::{Place, Problems, text};

pub struct Variables(HashMap<String, String>);

impl Variables {
    /// Reads `.env` in each folder. An earlier one wins, and the process's own are not changed.
    pub(crate) fn read(folders: &[&Path], problems: &mut Problems) -> Self {
        let mut values = HashMap::new();
        // A Python environment is often a folder of that name.
        for path in folders.iter().map(|folder| folder.join(".env")).filter(|path| !path.is_dir()) {
            let read = text::read_pinned(&path, "", |text| {
                Ok(Result::<Vec<_>, _>::from_iter(dotenvy::from_read_iter(text)))
            });
            // The parser's message would repeat the line, and so a key.
            let why = match read {
                Ok((Ok(pairs), _)) => {
                    pairs
                        .into_iter()
                        .rev()
                        .for_each(|(name, value)| _ = values.entry(name).or_insert(value));
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => error.to_string(),
                Ok((Err(_), _)) => "a line is not NAME=VALUE".into(),
            };
            problems.add(
                Place::new(&path, None),
                format!("cannot read .env: {why}"),
                "put a value that has spaces in quotes",
            );
        }
        Self(values)
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }
}
