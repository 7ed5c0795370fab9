//! Reads and checks a whole log, and plans the run that it becomes.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use sealbench_outside::write_ahead_log;
use sealbench_record::{Cast, Episode, FORMAT, Import, Journal, Origin, Pin, Plan, Selection};
use sealbench_suite::{Place, Problems, default_limits};

use crate::kind::{self, Kind};
use crate::spool::Spool;
use crate::{inspect, rows};

const KINDS: &str = "give conversations in JSONL, JSON or CSV, an Inspect AI log, \
                     or a SQLite database with --query";
const QUERY: &str = "for example: --query 'SELECT chat_id AS conversation, role, content \
                     FROM messages ORDER BY id'";

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// What selects the rows of a database.
    pub query: Option<&'a str>,
    /// The field, or Inspect's scorer, that decides each outcome.
    pub score: Option<&'a str>,
}

/// A log that was found good, with its episodes waiting in a temporary file.
pub struct Log {
    pub plan: Plan,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
    spool: Spool,
}

/// What each reader fills.
pub struct Reading<'a> {
    pub path: &'a Path,
    pub options: Options<'a>,
    pub spool: Spool,
    pub notes: Vec<String>,
}

/// What a log says of itself.
#[derive(Default)]
pub struct About {
    pub format: String,
    pub name: Option<String>,
    pub model: Option<String>,
}

impl Log {
    pub fn read(path: &Path, options: Options) -> Result<Self, Problems> {
        let (mut problems, place) = (Problems::default(), Place::new(path, None));
        match read(path, options, &mut problems) {
            Ok(Some(log)) if problems.is_empty() => return Ok(log),
            Ok(_) => {}
            Err(error) => {
                let hint = if options.query.is_some() { QUERY } else { KINDS };
                problems.add(place, format!("cannot import this file: {error}"), hint);
            }
        }
        Err(problems)
    }

    /// Writes the episodes to the run's journal, and shows each to `visit`.
    pub fn record(
        self,
        journal: &Journal,
        visit: impl FnMut(&Episode) -> sealbench_record::Result<()>,
    ) -> sealbench_record::Result<()> {
        self.spool.copy_to(journal, visit)
    }
}

fn read(path: &Path, options: Options, problems: &mut Problems) -> io::Result<Option<Log>> {
    let kind = kind::of(path)?;
    let spool = Spool::new().map_err(io::Error::other)?;
    let mut reading = Reading { path, options, spool, notes: Vec::new() };
    let hash = hash_of(path, kind)?;
    let about = match (kind, options.query) {
        (Kind::Database, None) => {
            let message =
                "this is a SQLite database, so it needs a --query that selects the messages";
            problems.add(Place::new(path, None), message, format!("{QUERY}{}", rows::tables(path)));
            return Ok(None);
        }
        (Kind::Database, Some(_)) => rows::read(kind, &mut reading, problems)?,
        (_, Some(_)) => return Err(io::Error::other("--query needs a SQLite database")),
        (Kind::InspectArchive | Kind::InspectJson, _) => {
            inspect::read(kind, &mut reading, problems)?
        }
        _ => rows::read(kind, &mut reading, problems)?,
    };
    let Reading { spool, mut notes, .. } = reading;
    if spool.episodes == 0 && problems.is_empty() {
        let why = if kind == Kind::Database {
            "the query finds no rows"
        } else {
            "it holds no conversation"
        };
        return Err(io::Error::other(why));
    }
    if hash != hash_of(path, kind)? {
        if kind != Kind::Database {
            return Err(io::Error::other("it changed while it was read"));
        }
        // The rows are of one moment all the same.
        notes.push("the database was written to meanwhile, so no copy may match its pin".into());
    }
    for (name, _) in spool.is_graded.iter().filter(|(_, is_graded)| **is_graded) {
        notes.push(format!(
            "`{name}` has values other than 0 and 1, so it is a metric and no verdict"
        ));
    }
    let plan = plan(path, hash, about, options, &spool)?;
    Ok(Some(Log { plan, notes, spool }))
}

/// A database's latest rows may be in its write-ahead log, which is hashed after it.
fn hash_of(path: &Path, kind: Kind) -> io::Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    let log = write_ahead_log(&path.canonicalize()?);
    if kind == Kind::Database && log.is_file() {
        hasher.update_reader(File::open(log)?)?;
    }
    Ok(hasher.finalize())
}

fn plan(
    path: &Path,
    hash: blake3::Hash,
    about: About,
    options: Options,
    spool: &Spool,
) -> io::Result<Plan> {
    let pin = |path: &Path| Pin { path: path.to_string_lossy().into(), blake3: hash.to_string() };
    let (plugins, stem) = (spool.judges(), path.file_stem().unwrap_or_default());
    let import = Import {
        format: about.format,
        model: about.model.or_else(|| spool.only_model()),
        query: options.query.map(String::from),
    };
    Ok(Plan {
        format: FORMAT,
        sealbench: env!("CARGO_PKG_VERSION").into(),
        created: humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
        name: about.name.unwrap_or_else(|| stem.to_string_lossy().into()),
        label: None,
        seed: 0,
        suite: pin(&std::path::absolute(path)?),
        git: None,
        dataset: Some(pin(path.file_name().unwrap_or_default().as_ref())),
        columns: <_>::default(),
        origin: Some(Origin::Imported(import)),
        images: None,
        selection: Selection {
            available: spool.episodes,
            planned: spool.episodes,
            ..<_>::default()
        },
        replicates: spool.replicates.max(1),
        variant: None,
        cluster: None,
        has_holdout: false,
        shares_cap: false,
        held_out: 0,
        gates: <_>::default(),
        flags: <_>::default(),
        baseline: None,
        reuse: None,
        casts: vec![Cast { scenario: None, judges: (0..plugins.len()).collect() }],
        plugins,
        models: <_>::default(),
        apps: <_>::default(),
        servers: <_>::default(),
        limits: default_limits(),
        concurrency: 1,
    })
}
