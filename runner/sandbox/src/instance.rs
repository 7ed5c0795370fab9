//! What one instance holds, and how it hands a host call to its driver.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sealbench_package::Files;
use sealbench_record::{Cause, Check, Limit, PluginLimits, Remaining};
use tokio::sync::oneshot::{self, Sender};
use wasmtime::{Engine, ResourceLimiter, Store};

use crate::output::Output;
use crate::wasi::Wasi;
use crate::{Ask, Chat, Grants, Halt, Note, Reply, Told};

pub const MAX_TABLE_ELEMENTS: usize = 100_000;

pub enum HostCall {
    Chat(Chat, Sender<Result<Reply, Limit>>),
    Add(Note, Sender<u32>),
    Check(Check, Sender<()>),
    Left(Sender<Remaining>),
    Other(Ask, Sender<Told>),
}

/// What the driver can reach while the plugin has the store.
#[derive(Clone)]
pub struct Port(Arc<Mutex<PortState>>);

pub struct PortState {
    pub call: Option<HostCall>,
    pub output: Output,
}

impl Port {
    pub fn lock(&self) -> MutexGuard<'_, PortState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Suspends the plugin until the driver has answered. `bytes` count as its output.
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
    pub files: Arc<Files>,
    pub grants: Arc<Grants>,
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

pub fn new_store(
    engine: &Engine,
    limits: PluginLimits,
    seed: [u8; 32],
    (files, grants): (Arc<Files>, Arc<Grants>),
) -> Store<State> {
    let output = Output::new(limits.output_mb);
    let port = Port(Arc::new(Mutex::new(PortState { call: None, output })));
    let state = State {
        port,
        seed,
        files,
        grants,
        wasi: None,
        memory_mb: limits.memory_mb,
        memory_bytes: 0,
    };
    let mut store = Store::new(engine, state);
    store.limiter(|state| state);
    store.set_hostcall_fuel((limits.output_mb as usize) << 20);
    store.set_epoch_deadline(1);
    store.epoch_deadline_async_yield_and_update(1);
    store
}
