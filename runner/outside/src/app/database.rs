//! Looks at what an app has stored in its SQLite database.

use std::path::Path;
use std::time::{Duration, Instant};

use sealbench_record::Fault;
use serde_json::Value;

use super::found::{self, Found};
use crate::sqlite::Query;

const LONGEST_QUERY: Duration = Duration::from_secs(10);

pub fn query(
    path: &Path,
    sql: &str,
    conversation: Option<&Value>,
    timeout: Duration,
) -> Result<Value, Fault> {
    let conversation = Some(conversation.unwrap_or(&Value::Null));
    let time = timeout.min(LONGEST_QUERY);
    let query = Query { sql, conversation, time, cell_mb: found::MAX_MB, leaves_index: false };
    let end = Instant::now() + time;
    while Instant::now() < end {
        let mut found = Found::default();
        if query.run(path, end, &mut |row| found.push(row.into()))? {
            return Ok(found.into_list());
        }
    }
    Err(query.late())
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use rusqlite::Connection;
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
