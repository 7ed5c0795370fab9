//! The least that any runner must do: tokio and reqwest, with no sandbox and no log.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::task::JoinSet;

pub fn run(url: &str, concurrency: usize) -> super::Result<()> {
    let dataset = std::fs::read_to_string("dataset.jsonl")?;
    let rows = dataset.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let rows = Arc::new(Mutex::new(rows));
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let worker = |_| {
        let (rows, http, url) = (rows.clone(), http.clone(), format!("{url}/chat/completions"));
        async move {
            let mut passed = 0;
            let next = || rows.lock().expect("no worker panics").pop();
            while let Some(row) = next() {
                let request = json!({ "model": "mock", "messages": [{ "role": "user", "content": row["input"] }] });
                let reply: Value = http.post(&url).json(&request).send().await?.json().await?;
                passed += u64::from(reply["choices"][0]["message"]["content"] == row["target"]);
            }
            Ok::<_, reqwest::Error>(passed)
        }
    };
    let workers = async { JoinSet::from_iter((0..concurrency).map(worker)).join_all().await };
    let passed: u64 =
        tokio::runtime::Runtime::new()?.block_on(workers).into_iter().sum::<Result<_, _>>()?;
    println!("{}", json!({ "counts": { "passed": passed } }));
    Ok(())
}
