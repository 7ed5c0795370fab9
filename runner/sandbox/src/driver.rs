//! Drives a fresh instance like a coroutine.
//!
//! A host call suspends the plugin and leaves a [`HostCall`] here. So the host's work runs on the
//! thread's own stack and does not count as the plugin's, and a plugin cannot wait on anything
//! else: whenever it is not in a host call, it is spending its CPU time.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use sealbench_package::Files;
use sealbench_record::{Cause, Limit, PluginLimits};
use tokio::sync::Semaphore;
use wasmtime::{Engine, Store, Trap};

use crate::host::NoHost;
use crate::instance::{HostCall, Port, State, new_store};
use crate::runtime::faulty;
use crate::{Chat, Grants, Halt, Host, Reply, SandboxError};

/// How many instances stay in memory while they wait for their first reply.
const KEPT_WAITING: u32 = 64;
/// Where many more wait, keeping that many would spare little work.
const KEPT_OF_MANY: u32 = 8;
/// Work that is cheaper to do again than to keep in memory.
const WORTH_REPEATING: Duration = Duration::from_millis(2);

const CRASHED: &str = "the plugin crashed";

/// How a call of a plugin ended.
pub struct Ran<T> {
    pub result: Result<T, Halt>,
    pub printed: String,
}

impl<T> Ran<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Ran<U> {
        Ran { result: self.result.map(convert), printed: self.printed }
    }
}

#[derive(Clone)]
pub struct Driver {
    engine: Engine,
    limits: PluginLimits,
    waiting_room: Arc<Semaphore>,
    files: Arc<Files>,
    pub grants: Arc<Grants>,
}

enum Step<T> {
    Returned(T),
    /// The instance is gone, and this was its first host call.
    Asking(Chat),
}

impl Driver {
    pub fn new(engine: Engine, limits: PluginLimits, instances: u32) -> Self {
        let kept = if instances > 2 * KEPT_WAITING { KEPT_OF_MANY } else { KEPT_WAITING };
        Self {
            engine,
            limits,
            waiting_room: Arc::new(Semaphore::new(kept as usize)),
            files: Arc::default(),
            grants: Arc::default(),
        }
    }

    /// One whose instances can read these.
    pub fn with_files(&self, files: Files) -> Self {
        Self { files: files.into(), ..self.clone() }
    }

    /// For what a plugin does before and after the run, when there is no episode to call on.
    pub async fn run_alone<T, F: Future<Output = wasmtime::Result<T>>>(
        &self,
        call: impl Fn(Store<State>) -> F,
    ) -> Result<T, SandboxError> {
        let Ran { result, printed } = self.run([0; 32], None::<&mut NoHost>, call).await;
        result.map_err(|halt| faulty(format!("{halt}\n{printed}").trim_end()))
    }

    /// Runs `call` on a fresh store.
    ///
    /// Most episodes ask one question and wait. When many do, the instance is dropped for the
    /// wait and a new one is run up to the same call, which it must reach: a plugin is a function
    /// of its host calls. So a call in flight costs little more memory than its socket.
    pub async fn run<T, F: Future<Output = wasmtime::Result<T>>>(
        &self,
        seed: [u8; 32],
        mut host: Option<&mut impl Host>,
        call: impl Fn(Store<State>) -> F,
    ) -> Ran<T> {
        let start = || {
            let store = new_store(
                &self.engine,
                self.limits,
                seed,
                (self.files.clone(), self.grants.clone()),
            );
            (store.data().port.clone(), Box::pin(call(store)))
        };
        let (mut port, mut instance) = start();
        let mut first_reply = None;
        let result = async {
            loop {
                match self.drive(instance, &port, &mut host, first_reply).await? {
                    Step::Returned(value) => return Ok(value),
                    Step::Asking(chat) => first_reply = Some(present(&mut host)?.chat(chat).await?),
                }
                (port, instance) = start();
            }
        }
        .await;
        let printed = port.lock().output.printed();
        Ran { result: result.map_err(|halt| with_panic(halt, &printed)), printed }
    }

    async fn drive<T>(
        &self,
        mut instance: Pin<Box<impl Future<Output = wasmtime::Result<T>>>>,
        port: &Port,
        host: &mut Option<&mut impl Host>,
        mut first_reply: Option<Result<Reply, Limit>>,
    ) -> Result<Step<T>, Halt> {
        let (mut used, mut has_called) = (Duration::ZERO, false);
        loop {
            let start = thread_cpu_time();
            let step = instance.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let cpu = thread_cpu_time().saturating_sub(start);
            let go_on = host.as_mut().map_or(Ok(()), |host| host.worked(cpu));
            if let Poll::Ready(result) = step {
                return result.map(Step::Returned).map_err(|error| self.explain(error));
            }
            go_on?;
            used += cpu;
            let allowed = Duration::from_millis(self.limits.cpu_ms);
            if used > allowed {
                let message = format!("the plugin used more than {allowed:?} of CPU time");
                return Err(Halt::broke(Cause::Cpu, message));
            }
            let Some(host_call) = port.lock().call.take() else {
                tokio::task::yield_now().await;
                continue;
            };
            let host = present(host)?;
            match host_call {
                HostCall::Chat(chat, answer) => {
                    let seat = self.waiting_room.try_acquire();
                    let reply = match first_reply.take() {
                        Some(reply) => reply,
                        None if seat.is_err() && !has_called && used < WORTH_REPEATING => {
                            return Ok(Step::Asking(chat));
                        }
                        None => host.chat(chat).await?,
                    };
                    _ = answer.send(reply);
                }
                HostCall::Add(note, answer) => _ = answer.send(host.add(note)),
                // Boxed, so that every waiting episode does not pay for its size.
                HostCall::Other(ask, answer) => _ = answer.send(Box::pin(host.ask(ask)).await?),
                HostCall::Left(answer) => _ = answer.send(host.left()),
                HostCall::Check(check, answer) => {
                    host.check(check);
                    _ = answer.send(());
                }
            }
            has_called = true;
        }
    }

    fn explain(&self, error: wasmtime::Error) -> Halt {
        let error = match error.downcast::<Halt>() {
            Ok(halt) => return halt,
            Err(error) => error,
        };
        let cause = error.root_cause().to_string();
        if error.downcast_ref() == Some(&Trap::StackOverflow) {
            Halt::broke(Cause::Stack, "the plugin ran out of stack")
        } else if error.downcast_ref() == Some(&Trap::MemoryOutOfBounds) {
            Halt::broke(
                Cause::Stack,
                "the plugin left its memory, as it does when its stack runs out",
            )
        } else if cause.contains("fuel allocated for hostcalls") {
            Halt::flooded(self.limits.output_mb)
        } else {
            Halt::broke(Cause::Plugin, format!("{CRASHED}: {cause}"))
        }
    }
}

/// A panic prints where it happened, and then only traps.
fn with_panic(halt: Halt, printed: &str) -> Halt {
    match (halt, printed.rsplit_once("panicked at ")) {
        (Halt::Broke(breakage), Some((_, panic))) if breakage.message.starts_with(CRASHED) => {
            Halt::broke(
                Cause::Plugin,
                format!("{CRASHED} at {}", panic.trim_end().replacen(":\n", ": ", 1)),
            )
        }
        (halt, _) => halt,
    }
}

/// Unlike the wall clock, this does not blame a plugin for a busy machine.
fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn present<'a, H>(host: &'a mut Option<&mut H>) -> Result<&'a mut H, Halt> {
    host.as_deref_mut()
        .ok_or_else(|| Halt::broke(Cause::Denied, "it called the host outside an episode"))
}
