//! One process of a program, and the JSON lines that it speaks.

use std::time::Duration;

use futures_util::FutureExt;
use sealbench_record::Fault;
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use crate::process::{Launch, Process};
use crate::{MAX_REPLY_MB, fault};

/// The runtime may hear of an exit before it hears of the line that came just before.
const LAST_LINE_PATIENCE: Duration = Duration::from_millis(100);

pub struct Worker {
    pub process: Process,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Worker {
    pub fn start(launch: &Launch) -> Result<Self, Fault> {
        let (process, input, output) = launch.start()?;
        Ok(Self { process, input, output: BufReader::new(output) })
    }

    /// Not so if it died while idle, or wrote a line that would pass for the next reply.
    pub fn is_ready(&mut self) -> bool {
        !self.process.has_ended() && self.output.fill_buf().now_or_never().is_none()
    }

    /// After a fault the worker is of no more use.
    pub async fn exchange(&mut self, request: &Value) -> Result<Map<String, Value>, Fault> {
        const MOST: usize = MAX_REPLY_MB << 20;
        let mut line = Vec::new();
        let talk = async {
            // One that has stopped reading may still have said why.
            _ = self.input.write_all(format!("{request}\n").as_bytes()).await;
            _ = (&mut self.output).take(MOST as u64).read_until(b'\n', &mut line).await;
        };
        // A child of its own may hold the pipes open after it has ended.
        let ended = self.process.ended().then(|_| tokio::time::sleep(LAST_LINE_PATIENCE));
        tokio::select! { biased; () = talk => {}, () = ended => {} }
        if line.len() == MOST {
            return Err(fault::too_large("the reply", MAX_REPLY_MB));
        }
        if !line.ends_with(b"\n") {
            return Err(self.process.crash().await);
        }
        serde_json::from_slice(&line).map_err(|_| {
            fault::malformed(format!(
                "the program wrote a line that is not a JSON object; logs go to standard error: {}",
                String::from_utf8_lossy(&line).trim_end()
            ))
        })
    }
}
