//! Finds the plugin that `use` names: a built-in, a file or a URL.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use blake3::Hash;
use sealbench_builtins::{JUDGES, SCENARIOS};
use sealbench_package::{Error, Language, MAX_MB, Package, Result, Script};
use sealbench_record::{PluginUse, read_bounded};
use sealbench_sandbox::Kind;
use sealbench_suite::suggest;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Builtin(&'a str),
    File(&'a str),
    Url(&'a str),
}

/// Without what may be a secret.
impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Builtin(written) | Self::File(written) => f.write_str(written),
            Self::Url(url) => f.write_str(&sealbench_endpoint::without_secrets(url)),
        }
    }
}

impl<'a> Source<'a> {
    pub fn of(written: &'a str) -> Self {
        if written.contains("://") {
            Self::Url(written)
        } else if written.contains(['.', '/', '\\']) {
            Self::File(written)
        } else {
            Self::Builtin(written)
        }
    }

    /// Where the plugin sees itself, from the suite. A package is the same wherever it lies.
    pub fn folder(self) -> &'a str {
        match self {
            Self::File(path) if Language::of_file(path).is_some() => {
                Path::new(path).parent().and_then(Path::to_str).unwrap_or_default()
            }
            _ => "",
        }
    }

    pub fn cannot_load(self, kind: Option<Kind>, error: Error) -> Error {
        if matches!(self, Self::Builtin(_)) {
            return error;
        }
        let kind = kind.map_or("plugin", Kind::name);
        Error { message: format!("cannot load the {kind} `{self}`: {}", error.message), ..error }
    }

    /// What a suite's `blake3` says, which it must say of a URL.
    pub fn required_pin(self, written: Option<&str>) -> Result<Option<Hash>> {
        let hint = "set `blake3` to the pin that `sealbench plugin inspect` prints for it";
        match (self, written) {
            (Self::Url(_), None) => Err(Error::new("a URL needs a `blake3` pin", hint)),
            (Self::Builtin(_), Some(_)) => {
                Err(Error::new("a built-in takes no `blake3`", "leave it out"))
            }
            (_, written) => written
                .map(|hex| Hash::from_hex(hex.trim()))
                .transpose()
                .map_err(|_| Error::new("`blake3` is not 64 hexadecimal digits", hint)),
        }
    }

    /// The package, and the hash of its file if that is all of it. A path is relative to `root`,
    /// and every file that is tried is added to `inputs`.
    pub async fn read(
        self,
        kind: Option<Kind>,
        pin: Option<Hash>,
        root: &Path,
        cache: Option<&Path>,
        inputs: &mut Vec<PathBuf>,
    ) -> Result<(Package, Option<Hash>)> {
        let shown = self.to_string();
        let (name, path) = (shown.rsplit('/').next().unwrap_or_default(), root.join(&shown));
        let bytes = match self {
            Self::Builtin(name) => return Ok((builtin(name, kind)?, None)),
            Self::Url(url) => fetch(url, pin, cache).await?,
            Self::File(_) => {
                inputs.push(path.clone());
                let hint =
                    "name a .py, .js or .wasm file; in a suite, its path is relative to the suite";
                read_bounded(&path, MAX_MB).map_err(|why| Error::new(why.to_string(), hint))?
            }
        };
        let hash = blake3::hash(&bytes);
        if let Some(pin) = pin.filter(|pin| *pin != hash) {
            let hint =
                "it is not the file that was pinned: find out why before you change `blake3`";
            return Err(Error::new(format!("its hash is {hash}, not the pinned {pin}"), hint));
        }
        let (Self::File(_), Some(language)) = (self, Language::of_file(name)) else {
            return Ok((Package::of_file(name, bytes)?, Some(hash)));
        };
        let mut script = Script::new(language, name, bytes)?;
        script.gather(&path, root, inputs)?;
        let is_one_file = script.sources().count() == 1;
        if pin.is_some() && !is_one_file {
            let hint = "make one file of it with `sealbench plugin build`, and pin that";
            return Err(Error::new("`blake3` would not cover the files that it imports", hint));
        }
        Ok((Package::of_script(script), is_one_file.then_some(hash)))
    }
}

/// Whether a plugin that is named as a built-in is this sealbench's. `None` for any other.
pub fn is_builtin(pinned: &PluginUse, is_scenario: bool) -> Option<bool> {
    let Source::Builtin(name) = Source::of(&pinned.source) else { return None };
    let kind = if is_scenario { Kind::Scenario } else { Kind::Judge };
    Some(builtin(name, Some(kind)).is_ok_and(|ours| {
        ours.identity().to_string() == pinned.blake3
            && ours.script().map(|script| &script.runtime) == pinned.runtime.as_ref()
    }))
}

fn builtin(wanted: &str, kind: Option<Kind>) -> Result<Package> {
    let catalogues = [(Kind::Scenario, SCENARIOS), (Kind::Judge, JUDGES)];
    let all = catalogues
        .into_iter()
        .filter(|(of, _)| kind.is_none_or(|kind| kind == *of))
        .flat_map(|(_, all)| all);
    let stem = |file: &'static str| file.split('.').next().unwrap_or(file);
    let (file, bytes) = all.clone().find(|(file, _)| stem(file) == wanted).ok_or_else(|| {
        let message =
            format!("there is no built-in {} `{wanted}`", kind.map_or("plugin", Kind::name));
        Error::new(message, suggest(wanted, all.map(|(file, _)| stem(file)), "built-ins"))
    })?;
    Package::builtin(file, bytes)
}

/// A copy in the cache is believed only for its hash, and a cache that fails only costs time.
async fn fetch(url: &str, pin: Option<Hash>, cache: Option<&Path>) -> Result<Vec<u8>> {
    let folder = cache.map(|cache| cache.join("downloads"));
    if let Some((folder, pin)) = folder.as_ref().zip(pin)
        && let Ok(bytes) = read_bounded(&folder.join(pin.to_hex().as_str()), MAX_MB)
        && blake3::hash(&bytes) == pin
    {
        return Ok(bytes);
    }
    let bytes = sealbench_endpoint::download(url, MAX_MB).await.map_err(|why| {
        Error::new(
            format!("it cannot be fetched: {why}"),
            "check the URL; once it has been fetched, it works offline",
        )
    })?;
    let hash = blake3::hash(&bytes);
    if let Some(folder) = folder.filter(|_| pin.is_none_or(|pin| pin == hash)) {
        let _ = keep(&folder, hash, &bytes);
    }
    Ok(bytes)
}

fn keep(folder: &Path, hash: Hash, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    Ok(file.persist(folder.join(hash.to_hex().as_str())).map(drop)?)
}
