//! Queries an app's SQLite database, and changes nothing on disk.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use sealbench_record::Fault;
use serde_json::{Map, Value};
use url::Url;

use crate::fault;
use crate::turn::into_text;

const STEPS_BETWEEN_CLOCK_READINGS: i32 = 1000;
/// Sorting stays in memory, which is bounded in turn.
const SETTINGS: &str = "PRAGMA temp_store = MEMORY; PRAGMA hard_heap_limit = 268435456";
/// These only describe. Full-text search asks for `data_version` by itself.
const HARMLESS_PRAGMAS: [&str; 6] = [
    "data_version",
    "foreign_key_check",
    "index_list",
    "integrity_check",
    "table_info",
    "table_list",
];

/// Closing any handle of a file drops all of a process's locks on it, so queries take turns.
static TURN: Mutex<()> = Mutex::new(());

type OnRow<'a> = &'a mut dyn FnMut(Map<String, Value>) -> Result<(), Fault>;

pub struct Query<'a> {
    pub sql: &'a str,
    /// The value of `:conversation`. `None` where a query has no parameters.
    pub conversation: Option<&'a Value>,
    pub time: Duration,
    pub cell_mb: usize,
    /// Whether even the `-shm` file, in which readers usually leave a mark, must stay as it is.
    pub leaves_index: bool,
}

/// How a database is opened, so that no file appears beside it.
#[derive(PartialEq)]
enum Access {
    Locked,
    /// A WAL database that nobody has open, with its size and time. It is read without locks.
    AtRest(u64, SystemTime),
    /// The same with its log but no index, as a copy is. The index is built in memory.
    Unindexed(u64, SystemTime),
}

/// Hands on each row of a query, and leaves every file of the database as it was.
pub fn read_database(
    path: &Path,
    sql: &str,
    time: Duration,
    on_row: &mut dyn FnMut(Map<String, Value>) -> Result<(), String>,
) -> Result<(), String> {
    let query =
        Query { sql, conversation: None, time, cell_mb: crate::MAX_REPLY_MB, leaves_index: true };
    match query.run(path, Instant::now() + time, &mut |row| on_row(row).map_err(fault::broke)) {
        Ok(true) => Ok(()),
        Ok(false) => Err("the database changed while it was read; try again".into()),
        Err(fault) => Err(fault.message),
    }
}

/// Where SQLite keeps what it has not yet moved into the database.
pub fn write_ahead_log(database: &Path) -> PathBuf {
    sidecar(database, "-wal")
}

fn sidecar(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

impl Query<'_> {
    /// Returns whether the rows count. Without locks, they do only if the app left the file alone.
    pub fn run(&self, path: &Path, end: Instant, on_row: OnRow) -> Result<bool, Fault> {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let path = (path.canonicalize())
            .map_err(|why| fault::broke(format!("cannot open the database: {why}")))?;
        let access = self.access(&path);
        let read = self.open(&path, &access, end).and_then(|db| self.rows(&db, on_row));
        if access != Access::Locked && access != self.access(&path) {
            return Ok(false);
        }
        read.unwrap_or_else(|error| match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => Err(self.late()),
            Some(ErrorCode::AuthorizationForStatementDenied) => Err(not_a_query()),
            _ => Err(fault::broke(format!("the query failed: {error}"))),
        })?;
        Ok(true)
    }

    pub fn late(&self) -> Fault {
        fault::late("the query did not end", self.time)
    }

    fn access(&self, path: &Path) -> Access {
        let Some((size, time)) = size_and_time_if_wal(path) else { return Access::Locked };
        if !write_ahead_log(path).exists() {
            Access::AtRest(size, time)
        } else if self.leaves_index && !sidecar(path, "-shm").exists() {
            Access::Unindexed(size, time)
        } else {
            Access::Locked
        }
    }

    fn open(&self, path: &Path, access: &Access, end: Instant) -> rusqlite::Result<Connection> {
        let mut url = Url::from_file_path(path).expect("a canonical path is absolute");
        url.set_query(match access {
            Access::Locked => self.leaves_index.then_some("readonly_shm=1"),
            Access::AtRest(..) => Some("immutable=1"),
            Access::Unindexed(..) => Some("vfs=unix-none"),
        });
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let mut db = Connection::open_with_flags(url.as_str(), flags)?;
        db.busy_timeout(end.saturating_duration_since(Instant::now()))?;
        if matches!(access, Access::Unindexed(..)) {
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        db.execute_batch(SETTINGS)?;
        // Otherwise a misspelt column in double quotes is a string.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        db.set_limit(Limit::SQLITE_LIMIT_LENGTH, (self.cell_mb << 20) as i32)?;
        db.progress_handler(STEPS_BETWEEN_CLOCK_READINGS, Some(move || Instant::now() > end))?;
        db.authorizer(Some(authorize))?;
        Ok(db)
    }

    fn rows(&self, db: &Connection, on_row: OnRow) -> rusqlite::Result<Result<(), Fault>> {
        let mut statement = db.prepare(self.sql)?;
        if !statement.readonly() || statement.column_count() == 0 {
            return Ok(Err(not_a_query()));
        }
        for index in 1..=statement.parameter_count() {
            let Some(conversation) = self.conversation else {
                return Ok(Err(fault::malformed("this query can have no parameters")));
            };
            if statement.parameter_name(index) != Some(":conversation") {
                return Ok(Err(fault::malformed("the only parameter of a query is :conversation")));
            }
            statement.raw_bind_parameter(index, to_sql(conversation))?;
        }
        let names = Vec::from_iter(statement.column_names().map(String::from));
        if let Some((_, name)) =
            names.iter().enumerate().find(|(at, name)| names[..*at].contains(name))
        {
            return Ok(Err(fault::malformed(format!(
                "two columns are named `{name}`: rename one with AS"
            ))));
        }
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let cell =
                |(index, name): (usize, &String)| Ok((name.clone(), to_json(row.get_ref(index)?)));
            let cells: rusqlite::Result<Map<_, _>> = names.iter().enumerate().map(cell).collect();
            if let Err(fault) = on_row(cells?) {
                return Ok(Err(fault));
            }
        }
        Ok(Ok(()))
    }
}

fn size_and_time_if_wal(path: &Path) -> Option<(u64, SystemTime)> {
    const WAL_MARK: (u64, u8) = (18, 2);
    let (file, mut version) = (File::open(path).ok()?, [0]);
    file.read_exact_at(&mut version, WAL_MARK.0).ok()?;
    let about = file.metadata().ok()?;
    (version == [WAL_MARK.1]).then_some((about.len(), about.modified().ok()?))
}

/// Refuses what SQLite counts as read-only, though it is not.
fn authorize(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Pragma { pragma_name, .. } if HARMLESS_PRAGMAS.contains(&pragma_name) => {
            Authorization::Allow
        }
        AuthAction::Pragma { .. }
        | AuthAction::Attach { .. }
        | AuthAction::Unknown { .. }
        | AuthAction::Transaction { .. }
        | AuthAction::Savepoint { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }
}

fn not_a_query() -> Fault {
    fault::malformed("the database is read-only: only a query may run")
}

fn to_sql(id: &Value) -> Sql {
    match id {
        Value::Null => Sql::Null,
        _ => id.as_i64().map_or_else(|| Sql::Text(into_text(id.clone())), Sql::Integer),
    }
}

fn to_json(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).into(),
        },
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    fn files(folder: &TempDir) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    #[test]
    fn rows_that_are_only_in_the_log_are_read_and_no_file_changes() {
        let app = TempDir::new().unwrap();
        let db = Connection::open(app.path().join("app.db")).unwrap();
        db.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (7)")
            .unwrap();
        // As a backup has it, and as a crash leaves it.
        for names in [&["app.db", "app.db-wal"][..], &["app.db", "app.db-wal", "app.db-shm"]] {
            let copy = TempDir::new().unwrap();
            for name in names {
                fs::copy(app.path().join(name), copy.path().join(name)).unwrap();
            }
            let (before, mut found) = (files(&copy), Vec::new());
            let (path, time) = (copy.path().join("app.db"), Duration::from_secs(10));
            read_database(&path, "SELECT a FROM t", time, &mut |row| {
                found.push(row["a"].clone());
                Ok(())
            })
            .unwrap();
            assert_eq!(found, [7]);
            assert!(files(&copy) == before, "{names:?}");
        }
    }
}
