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

use super::found::{self, Found};
use crate::fault;
use crate::turn::into_text;

const LONGEST_QUERY: Duration = Duration::from_secs(10);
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

pub fn query(
    path: &Path,
    sql: &str,
    conversation: Option<&Value>,
    timeout: Duration,
) -> Result<Value, Fault> {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let path = (path.canonicalize())
        .map_err(|why| fault::broke(format!("cannot open the database: {why}")))?;
    let limit = timeout.min(LONGEST_QUERY);
    let late = || fault::late("the query did not end", limit);
    let end = Instant::now() + limit;
    while Instant::now() < end {
        let rest = at_rest(&path);
        let rows = open(&path, rest.is_some(), end).and_then(|db| rows(&db, sql, conversation));
        // Without locks, the rows count only if the app left the file alone meanwhile.
        if rest.is_none() || rest == at_rest(&path) {
            return rows.unwrap_or_else(|error| match error.sqlite_error_code() {
                Some(ErrorCode::OperationInterrupted) => Err(late()),
                Some(ErrorCode::AuthorizationForStatementDenied) => Err(not_a_query()),
                _ => Err(fault::broke(format!("the query failed: {error}"))),
            });
        }
    }
    Err(late())
}

/// The size and time of a WAL database that nobody has open. Even a reader would create two files
/// beside such a one, so it is read without locks.
fn at_rest(path: &Path) -> Option<(u64, SystemTime)> {
    const WAL_MARK: (u64, u8) = (18, 2);
    let (file, mut version) = (File::open(path).ok()?, [0]);
    file.read_exact_at(&mut version, WAL_MARK.0).ok()?;
    let mut wal = path.as_os_str().to_owned();
    wal.push("-wal");
    let about = file.metadata().ok()?;
    (version == [WAL_MARK.1] && !PathBuf::from(wal).exists())
        .then_some((about.len(), about.modified().ok()?))
}

fn open(path: &Path, without_locks: bool, end: Instant) -> rusqlite::Result<Connection> {
    let mut url = Url::from_file_path(path).expect("a canonical path is absolute");
    url.set_query(without_locks.then_some("immutable=1"));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let mut db = Connection::open_with_flags(url.as_str(), flags)?;
    db.busy_timeout(end.saturating_duration_since(Instant::now()))?;
    db.execute_batch(SETTINGS)?;
    // Otherwise a misspelt column in double quotes is a string.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    db.set_limit(Limit::SQLITE_LIMIT_LENGTH, (found::MAX_MB << 20) as i32)?;
    db.progress_handler(STEPS_BETWEEN_CLOCK_READINGS, Some(move || Instant::now() > end))?;
    db.authorizer(Some(authorize))?;
    Ok(db)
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

fn rows(
    db: &Connection,
    sql: &str,
    conversation: Option<&Value>,
) -> rusqlite::Result<Result<Value, Fault>> {
    let mut statement = db.prepare(sql)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Ok(Err(not_a_query()));
    }
    for index in 1..=statement.parameter_count() {
        if statement.parameter_name(index) != Some(":conversation") {
            return Ok(Err(fault::malformed("the only parameter of a query is :conversation")));
        }
        statement.raw_bind_parameter(index, conversation.map_or(Sql::Null, to_sql))?;
    }
    let names = Vec::from_iter(statement.column_names().map(String::from));
    if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name))
    {
        return Ok(Err(fault::malformed(format!(
            "two columns are named `{name}`: rename one with AS"
        ))));
    }
    let (mut rows, mut found) = (statement.raw_query(), Found::default());
    while let Some(row) = rows.next()? {
        let cell =
            |(index, name): (usize, &String)| Ok((name.clone(), to_json(row.get_ref(index)?)));
        let cells: rusqlite::Result<Map<_, _>> = names.iter().enumerate().map(cell).collect();
        if let Err(fault) = found.push(cells?.into()) {
            return Ok(Err(fault));
        }
    }
    Ok(Ok(found.into_list()))
}

fn to_sql(id: &Value) -> Sql {
    id.as_i64().map_or_else(|| Sql::Text(into_text(id.clone())), Sql::Integer)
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
    use sealbench_record::FaultKind;
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;

    fn notes() -> (TempDir, PathBuf, Connection) {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("app #1?.db");
        let db = Connection::open(&path).unwrap();
        db.execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE notes (chat, text);
             CREATE VIRTUAL TABLE words USING fts5(text); INSERT INTO words VALUES ('brass key');
             INSERT INTO notes VALUES (7, 'mine'), (8, x'ff00')",
        )
        .unwrap();
        (folder, path, db)
    }

    fn ask(path: &Path, sql: &str) -> Result<Value, Fault> {
        query(path, sql, Some(&json!(7)), LONGEST_QUERY)
    }

    #[test]
    fn a_wal_database_is_read_while_it_is_open_and_at_rest_without_new_files() {
        let (folder, path, db) = notes();
        let mine = "SELECT text FROM notes WHERE chat = :conversation";
        assert_eq!(ask(&path, mine).unwrap(), json!([{"text": "mine"}]));
        drop(db);
        for (sql, text) in [
            (mine, "mine"),
            ("SELECT text FROM notes WHERE chat = 8;", "ff00"),
            ("SELECT text FROM words WHERE words MATCH 'key'", "brass key"),
            ("SELECT value AS text FROM json_each('[\"a\"]')", "a"),
        ] {
            assert_eq!(ask(&path, sql).unwrap(), json!([{"text": text}]));
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn nothing_but_one_query_runs() {
        let (folder, path, db) = notes();
        drop(db);
        let (before, other) = (std::fs::read(&path).unwrap(), folder.path().join("other.db"));
        for sql in [
            "DELETE FROM notes RETURNING text",
            "SELECT 1; DELETE FROM notes",
            "CREATE TEMP TABLE scratch (a)",
            "PRAGMA journal_mode = DELETE",
            "BEGIN EXCLUSIVE",
            "SELECT :other",
            "SELECT text FROM notes WHERE \"txet\" = 'mine'",
            "SELECT a.text, b.text FROM notes a, notes b",
            "",
            &format!("ATTACH '{}' AS other", other.display()),
            &format!("VACUUM INTO '{}'", other.display()),
        ] {
            assert!(ask(&path, sql).is_err(), "{sql}");
        }
        assert!(ask(&other, "SELECT 1").is_err());
        assert_eq!(std::fs::read(&path).unwrap(), before);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn rows_bytes_and_time_are_bounded() {
        let (_folder, path, _db) = notes();
        let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
        let many = ask(&path, &format!("{endless} i FROM n")).unwrap_err();
        assert!(many.message.contains("more than 10000 rows"), "{many}");
        assert!(ask(&path, "SELECT zeroblob(100000000)").is_err());
        let slow =
            query(&path, &format!("{endless} max(i) FROM n"), None, Duration::from_millis(50));
        assert_eq!(slow.unwrap_err().kind, FaultKind::Timeout);
    }
}
