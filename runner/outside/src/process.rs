//! A child process that ends, with all that it started, when we let go of it or end ourselves.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use sealbench_endpoint::Secrets;
use sealbench_record::{Fault, FaultKind};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::fault;

/// Leads the process group, and ends it when its input closes: even a SIGKILL of ours does that.
const KEEPER: &str = "read -r _; kill -s KILL 0";
const PRINTED_BYTES: usize = 16 << 10;
const LAST_WORDS_BYTES: usize = 2000;
/// A process closes its pipes a moment before its status can be read.
const EXIT_PATIENCE: Duration = Duration::from_millis(500);

const FINISH_PATIENCE: Duration = Duration::from_secs(2);

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// `None` for our own.
    pub environment: Option<Vec<(String, String)>>,
}

pub struct Process {
    /// Taken only as it is dropped.
    group: Option<Group>,
    stderr: Arc<Tail>,
    may_finish: bool,
}

/// Dropping it kills all of its processes.
struct Group {
    child: Child,
    keeper: Child,
    listener: JoinHandle<()>,
}

/// The threads that each wait for one process to finish.
static FINISHING: Mutex<Vec<thread::JoinHandle<()>>> = Mutex::new(Vec::new());

/// To be called before exiting, which would kill the processes that are still finishing.
pub fn wait_for_processes() {
    let waiting = std::mem::take(&mut *FINISHING.lock().unwrap_or_else(PoisonError::into_inner));
    waiting.into_iter().for_each(|thread| _ = thread.join());
}

impl Launch {
    pub fn start(&self) -> Result<(Process, ChildStdin, ChildStdout), Fault> {
        self.spawn().map_err(|error| {
            let message = format!("cannot start `{}`: {error}", self.program.display());
            fault::new(FaultKind::Unreachable, message)
        })
    }

    fn spawn(&self) -> io::Result<(Process, ChildStdin, ChildStdout)> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).env_clear().process_group(0);
        let keeper =
            keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let group = group_of(&keeper).expect("nothing has waited for it");

        let (writer, pipe) = pipe::pipe()?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.folder).kill_on_drop(true);
        command.process_group(group.as_raw_nonzero().get());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(writer.into_blocking_fd()?);
        if let Some(environment) = &self.environment {
            command.env_clear().envs(environment.iter().cloned());
        }
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let stderr = Arc::new(Tail { pipe, bytes: Mutex::default() });
        let listener = tokio::spawn(stderr.clone().listen());
        Ok((
            Process { group: Some(Group { child, keeper, listener }), stderr, may_finish: false },
            input,
            output,
        ))
    }
}

fn group_of(keeper: &Child) -> Option<Pid> {
    Pid::from_raw(keeper.id()?.try_into().ok()?)
}

impl Process {
    pub async fn ended(&mut self) -> Option<ExitStatus> {
        self.group.as_mut()?.child.wait().await.ok()
    }

    pub fn has_ended(&mut self) -> bool {
        self.group.as_mut().is_none_or(Group::has_ended)
    }

    /// Once it is dropped and its input has closed, it gets a moment to write out what it holds.
    pub fn let_finish(&mut self) {
        self.may_finish = true;
    }

    /// For a process whose pipes have closed.
    pub async fn crash(&mut self) -> Fault {
        fault::broke(match tokio::time::timeout(EXIT_PATIENCE, self.ended()).await {
            Ok(Some(status)) => format!("the program ended ({status})"),
            _ => "the program closed its input or output".into(),
        })
    }

    /// The end of what it has written to standard error since this was last asked.
    pub fn take_printed(&self, secrets: &Secrets) -> String {
        let mut text = String::from_utf8_lossy(&self.stderr.take()).into_owned();
        secrets.mask_error(&mut text);
        end_of(&text, PRINTED_BYTES).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(mut group) = self.group.take().filter(|_| self.may_finish) else { return };
        let end = Instant::now() + FINISH_PATIENCE;
        let wait = move || {
            while !group.has_ended() && Instant::now() < end {
                thread::sleep(Duration::from_millis(2));
            }
        };
        let mut finishing = FINISHING.lock().unwrap_or_else(PoisonError::into_inner);
        finishing.retain(|thread| !thread.is_finished());
        finishing.extend(thread::Builder::new().spawn(wait));
    }
}

impl Group {
    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Nothing has waited for the keeper, so its id cannot have passed to another process.
        if let Some(group) = group_of(&self.keeper) {
            _ = kill_process_group(group, Signal::KILL);
        }
        self.listener.abort();
    }
}

pub fn with_last_words(mut fault: Fault, printed: &str) -> Fault {
    let words = end_of(printed.trim(), LAST_WORDS_BYTES);
    if !words.is_empty() {
        fault.message += &format!("; its standard error ends with:\n{words}");
    }
    fault
}

pub fn keep_end(printed: &mut String, more: &str) {
    printed.push_str(more);
    printed.drain(..printed.len() - end_of(printed, PRINTED_BYTES).len());
}

fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The end of what came through a pipe, which is read all the time so that no writer blocks.
struct Tail {
    pipe: pipe::Receiver,
    bytes: Mutex<Vec<u8>>,
}

impl Tail {
    /// More than is shown, so that a secret across the cut is still masked whole.
    const KEPT: usize = 4 * PRINTED_BYTES;

    async fn listen(self: Arc<Self>) {
        while self.pipe.readable().await.is_ok() {
            match self.read_with(|buffer| self.pipe.try_read(buffer)) {
                Ok(0) => break,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => break,
                _ => tokio::task::yield_now().await,
            }
        }
    }

    fn take(&self) -> Vec<u8> {
        // What was written before a reply may still be in the pipe, unnoticed by the runtime.
        _ = self.read_with(|buffer| Ok(rustix::io::read(&self.pipe, buffer)?));
        std::mem::take(&mut self.bytes())
    }

    fn read_with(&self, read: impl FnOnce(&mut [u8]) -> io::Result<usize>) -> io::Result<usize> {
        let (mut bytes, mut buffer) = (self.bytes(), [0; Self::KEPT]);
        let length = read(&mut buffer)?;
        bytes.extend(&buffer[..length]);
        let excess = bytes.len().saturating_sub(Self::KEPT);
        bytes.drain(..excess);
        Ok(length)
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
