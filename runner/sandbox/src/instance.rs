//! One fresh instance, driven like a coroutine.
//!
//! A host call parks the plugin and leaves a [`HostCall`] for the driver. So the host's work runs
//! on the thread's own stack and does not count as the plugin's, and a plugin cannot wait on
//! anything else: whenever it is not in a host call, it is spending its CPU time.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use sealbench_record::{Cause, Check, Limit, PluginLimits, Remaining};
use tokio::sync::oneshot::{self, Sender};
use wasmtime::{Engine, ResourceLimiter, Store, Trap};

use crate::output::Output;
use crate::wasi::Wasi;
use crate::{Chat, Halt, Host, Note, Reply};

pub const MAX_TABLE_ELEMENTS: usize = 100_000;

pub enum HostCall {
    Chat(Chat, Sender<Result<Reply, Limit>>),
    Add(Note, Sender<u32>),
    Check(Check, Sender<()>),
    Left(Sender<Remaining>),
}

impl HostCall {
    async fn answer(self, host: &mut impl Host) -> Result<(), Halt> {
        match self {
            Self::Chat(chat, answer) => _ = answer.send(host.chat(chat).await?),
            Self::Add(note, answer) => _ = answer.send(host.add(note)),
            Self::Left(answer) => _ = answer.send(host.left()),
            Self::Check(check, answer) => {
                host.check(check);
                _ = answer.send(());
            }
        }
        Ok(())
    }
}

/// What the driver can reach while the plugin has the store.
#[derive(Clone)]
pub struct Port(Arc<Mutex<PortState>>);

pub struct PortState {
    call: Option<HostCall>,
    pub output: Output,
}

impl Port {
    pub fn lock(&self) -> MutexGuard<'_, PortState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Parks the plugin until the driver has answered. `bytes` count as its output.
    pub async fn ask<T>(
        &self,
        bytes: usize,
        call: impl FnOnce(Sender<T>) -> HostCall,
    ) -> wasmtime::Result<T> {
        let (sender, answer) = oneshot::channel();
        self.lock().output.count(bytes)?;
        self.lock().call = Some(call(sender));
        Ok(answer.await?)
    }
}

pub struct State {
    pub port: Port,
    pub seed: [u8; 32],
    /// Made on first use, because most plugins never call WASI.
    pub wasi: Option<Box<Wasi>>,
    memory_mb: u32,
    memory_bytes: usize,
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(wanted - now);
        if self.memory_bytes > (self.memory_mb as usize) << 20 {
            let message = format!("the plugin wanted more than {} MB of memory", self.memory_mb);
            return Err(Halt::broke(Cause::Memory, message).into());
        }
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        wanted: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(wanted <= MAX_TABLE_ELEMENTS)
    }
}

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

pub struct Instance {
    pub store: Store<State>,
    pub driver: Driver,
}

pub struct Driver {
    port: Port,
    limits: PluginLimits,
}

impl Instance {
    pub fn new(engine: &Engine, limits: PluginLimits, seed: [u8; 32]) -> Self {
        let output = Output::new(limits.output_mb);
        let port = Port(Arc::new(Mutex::new(PortState { call: None, output })));
        let state = State {
            port: port.clone(),
            seed,
            wasi: None,
            memory_mb: limits.memory_mb,
            memory_bytes: 0,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.set_hostcall_fuel((limits.output_mb as usize) << 20);
        store.set_epoch_deadline(1);
        store.epoch_deadline_async_yield_and_update(1);
        Self { store, driver: Driver { port, limits } }
    }
}

impl Driver {
    pub async fn run<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<T>>,
        host: Option<&mut impl Host>,
    ) -> Ran<T> {
        let result = self.drive(call, host).await;
        Ran { result, printed: self.port.lock().output.printed() }
    }

    async fn drive<T>(
        &self,
        call: impl Future<Output = wasmtime::Result<T>>,
        mut host: Option<&mut impl Host>,
    ) -> Result<T, Halt> {
        let mut call = pin!(call);
        let mut used = Duration::ZERO;
        loop {
            let start = thread_cpu_time();
            let step = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let cpu = thread_cpu_time().saturating_sub(start);
            let go_on = host.as_mut().map_or(Ok(()), |host| host.worked(cpu));
            if let Poll::Ready(result) = step {
                return result.map_err(|error| self.explain(error));
            }
            go_on?;
            used += cpu;
            let allowed = Duration::from_millis(self.limits.cpu_ms);
            if used > allowed {
                let message = format!("the plugin used more than {allowed:?} of CPU time");
                return Err(Halt::broke(Cause::Cpu, message));
            }
            let host_call = self.port.lock().call.take();
            match (host_call, &mut host) {
                (None, _) => tokio::task::yield_now().await,
                (Some(host_call), Some(host)) => host_call.answer(*host).await?,
                (Some(_), None) => {
                    return Err(Halt::broke(Cause::Denied, "it called the host before the run"));
                }
            }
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
        } else if cause.contains("fuel allocated for hostcalls") {
            Halt::flooded(self.limits.output_mb)
        } else {
            Halt::broke(Cause::Plugin, format!("the plugin crashed: {cause}"))
        }
    }
}

/// Unlike the wall clock, this does not blame a plugin for a busy machine.
fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
