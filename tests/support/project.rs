use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Mock, assert_has, repository, wait_for};

pub struct Project {
    dir: Arc<TempDir>,
    env: Vec<(String, String)>,
    /// Added to every `run`.
    subject: String,
}

impl Project {
    /// The parts of `suite.toml`, beside the test plugins.
    pub fn new(suite: &[&str]) -> Self {
        let project =
            Self { dir: TempDir::new().unwrap().into(), env: Vec::new(), subject: String::new() };
        for plugin in ["probe-scenario.wasm", "probe-judge.wasm"] {
            std::os::unix::fs::symlink(
                repository().join("tests/plugins").join(plugin),
                project.path(plugin),
            )
            .unwrap();
        }
        project.suite(suite);
        project
    }

    pub fn suite(&self, parts: &[&str]) {
        self.write("suite.toml", parts.join("\n"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes a file as editors do, by a rename.
    pub fn save(&self, name: &str, content: &str) {
        self.write("saving", content);
        fs::rename(self.path("saving"), self.path(name)).unwrap();
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, String::from_iter(rows.into_iter().map(|row| format!("{row}\n"))));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn rows(self, rows: impl IntoIterator<Item = Value>) -> Self {
        self.write_lines("data.jsonl", rows);
        self
    }

    /// Items `q0`, `q1` and so on, whose input and target are their number.
    pub fn numbers(self, count: u32) -> Self {
        self.rows(
            (0..count).map(|n| json!({"id": format!("q{n}"), "input": n.to_string(), "target": n})),
        )
    }

    pub fn stub(self, lines: impl IntoIterator<Item = Value>) -> Self {
        self.write_lines("stub.jsonl", lines);
        self
    }

    pub fn against(mut self, model: &Mock) -> Self {
        self.subject = format!("--model mock --base-url {}", model.url());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Shared by all tests, so that each plugin is compiled once.
    pub fn home() -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("home")
    }

    /// The environment is empty, so no test can see a provider's key.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sealbench"));
        command
            .args(args.split_whitespace())
            .current_dir(self.dir.path())
            .stdin(Stdio::null())
            .env_clear();
        command.env("HOME", Self::home()).envs(self.env.clone());
        command
    }

    pub fn start(&self, args: &str) -> Process {
        self.spawn(self.command(args))
    }

    /// Starts it from a shell that has first run `limits`.
    pub fn start_limited(&self, limits: &str, args: &str) -> Process {
        let (own, mut shell) = (self.command(args), Command::new("/bin/sh"));
        shell
            .args(["-c", &format!("{limits}; exec \"$0\" \"$@\"")])
            .arg(own.get_program())
            .args(own.get_args());
        shell
            .current_dir(self.dir.path())
            .env_clear()
            .envs(own.get_envs().map(|(name, value)| (name, value.unwrap())));
        self.spawn(shell)
    }

    fn spawn(&self, mut command: Command) -> Process {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Process {
            child: command.spawn().unwrap(),
            output: Some([stdout, stderr]),
            dir: Some(self.dir.clone()),
        }
    }

    /// Writes a run's `SEAL` afresh, as a forger would.
    pub fn reseal(&self, run: &str) {
        let line = |old: &str| {
            format!(
                "{}  {}\n",
                blake3::hash(&fs::read(self.path(run).join(&old[66..])).unwrap()),
                &old[66..]
            )
        };
        let seal = format!("{run}/SEAL");
        self.write(&seal, String::from_iter(self.read(&seal).lines().map(line)));
    }

    pub fn sealbench(&self, args: &str) -> Ran {
        self.start(args).finish()
    }

    pub fn start_run(&self, args: &str) -> Process {
        self.start(&format!("run suite.toml {} {args}", self.subject))
    }

    pub fn run(&self, args: &str) -> Ran {
        self.start_run(args).finish()
    }

    /// Runs `sealbench stub`, and returns it with its URL.
    pub fn serve(&self, stub: &str) -> (Process, String) {
        Process::announcing(self.command("stub").arg(stub))
    }
}

/// Killed when it is dropped.
pub struct Process {
    pub child: Child,
    output: Option<[File; 2]>,
    dir: Option<Arc<TempDir>>,
}

impl Process {
    pub fn of(child: Child) -> Self {
        Self { child, output: None, dir: None }
    }

    /// Starts a server, and returns it with the first line that it prints.
    pub fn announcing(command: &mut Command) -> (Self, String) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (Self::of(child), line)
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn kill(mut self) -> Ran {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    pub fn stderr_so_far(&self) -> String {
        use std::os::unix::fs::FileExt;
        let mut bytes = vec![0; 1 << 16];
        let length = self.output.as_ref().unwrap()[1].read_at(&mut bytes, 0).unwrap();
        String::from_utf8_lossy(&bytes[..length]).into()
    }

    pub fn finish(mut self) -> Ran {
        let status = wait_for("sealbench to end", || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.output.take().unwrap().map(|mut file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        let ran = Ran { code: status.code(), stdout, stderr, dir: self.dir.take().unwrap() };
        ran.assert_replays();
        ran
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    dir: Arc<TempDir>,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), part);
        self
    }

    /// Whatever a test is about, a run that it seals must replay, with no key and no program.
    fn assert_replays(&self) {
        let sealed = |line: &str| line.starts_with("  seal ");
        if !self.stderr.contains(" into ")
            || !self.stdout.lines().chain(self.stderr.lines()).any(sealed)
        {
            return;
        }
        let project = Project { dir: self.dir.clone(), env: Vec::new(), subject: String::new() };
        let replay = project.command("verify --replay --").arg(self.folder()).output().unwrap();
        let said = [replay.stdout, replay.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(replay.status.success(), "the run does not replay: {}", said.concat());
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The run's folder, as standard error gives it.
    pub fn folder(&self) -> &str {
        self.stderr.lines().find_map(|line| line.split(" into ").nth(1)).expect(&self.stderr)
    }

    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.dir.path().join(self.folder()).join(name)).unwrap()
    }

    fn lines(&self, name: &str) -> Vec<Value> {
        self.file(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.file("report.json")).unwrap()
    }

    pub fn scores(&self) -> Vec<Value> {
        self.lines("scores.jsonl")
    }

    /// One text field of every score.
    pub fn column(&self, name: &str) -> Vec<String> {
        self.scores().iter().map(|score| score[name].as_str().unwrap_or_default().into()).collect()
    }

    /// One metric of every score.
    pub fn metric(&self, name: &str) -> Vec<f64> {
        self.scores().iter().map(|score| score["metrics"][name].as_f64().expect(name)).collect()
    }

    /// The journal's events of one kind, in item order.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut lines = self.lines("journal.jsonl");
        lines.sort_by_key(|line| line["episode"].as_u64());
        lines.iter().filter_map(|line| line["event"].get(kind).cloned()).collect()
    }

    /// What each scenario returned, where that was not simply the reply.
    pub fn outputs(&self) -> Vec<String> {
        self.events("played")
            .iter()
            .map(|played| played["output"].as_str().unwrap_or_default().into())
            .collect()
    }
}
