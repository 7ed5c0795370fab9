//! What tests of apps, programs and tool servers look at.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Project, Ran, STUBBED, probe_judge, wait_for};

impl Project {
    /// One item for each input, which is also its target.
    pub fn inputs(self, inputs: &[&str]) -> Self {
        let row = |(n, input)| json!({"id": format!("q{n}"), "input": input, "target": input});
        self.rows(inputs.iter().enumerate().map(row))
    }

    /// An `agent` whose model makes these calls to `[servers.box]` at once, in each episode.
    pub fn calling(server: &str, calls: Value) -> Self {
        let scenario = "[scenario]\nuse = 'agent'\nservers = ['box']";
        let server = format!("[servers.box]\n{server}");
        Self::new(&[super::DATASET, scenario, &probe_judge("pass"), STUBBED, &server])
            .inputs(&["begin"])
            .stub([
                json!({"prompt": "begin", "tool_calls": calls}),
                json!({"prompt": "begin", "reply": "done"}),
            ])
    }

    /// The process ids that the test's own programs have noted in the file `pids`.
    pub fn pids(&self) -> Vec<String> {
        let noted = fs::read_to_string(self.path("pids")).unwrap_or_default();
        noted.split_whitespace().map(String::from).collect()
    }

    pub fn assert_no_process_is_left(&self) {
        assert!(!self.pids().is_empty());
        for pid in self.pids() {
            wait_for(&format!("process {pid} to end"), || (!is_running(&pid)).then_some(()));
        }
    }

    #[track_caller]
    pub fn assert_never_shows(&self, run: &Ran, secret: &str) {
        let (shown, checked) =
            (self.sealbench(&format!("show {}", run.folder())), self.sealbench("check"));
        let files = fs::read_dir(self.path(run.folder())).unwrap();
        let files = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
        let screens = [run, &shown, &checked].map(|ran| format!("{}{}", ran.stdout, ran.stderr));
        for text in files.chain(screens) {
            assert!(!text.contains(secret), "{text}");
        }
    }
}

/// A zombie is not: it only waits for whoever adopted it.
fn is_running(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) if cfg!(target_os = "linux") => false,
        Err(_) => Command::new("ps").args(["-p", pid]).output().unwrap().status.success(),
    }
}

impl Ran {
    /// The text of each record of this speaker, in item order.
    pub fn said_by(&self, speaker: &str) -> Vec<String> {
        let records = self.events("record");
        let own = records.iter().filter(|record| record["message"]["speaker"] == speaker);
        own.map(|record| record["message"]["text"].as_str().unwrap().into()).collect()
    }

    /// Why each play or judge that broke did, in item order.
    pub fn breakages(&self) -> Vec<String> {
        let why = |broke: &Value| broke["breakage"]["message"].as_str().unwrap().into();
        self.events("broke").iter().map(why).collect()
    }
}
