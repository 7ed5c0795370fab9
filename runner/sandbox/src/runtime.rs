//! The wasmtime engine, shared by every plugin of a run.

use std::path::PathBuf;
use std::time::Duration;

use sealbench_record::PluginLimits;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::driver::Driver;
use crate::instance::{MAX_TABLE_ELEMENTS, State};
use crate::{Kind, Plugin, bindings, cache, wasi};

/// How long a plugin runs before its CPU time is checked and others get a turn.
const TIME_SLICE: Duration = Duration::from_millis(10);
const MAX_MEMORIES: u32 = 2;
/// Without slots to spare, a scenario and a judge keep evicting each other's memory image.
const SPARE_MEMORIES: u32 = 512;
const MAX_TABLES: u32 = 4;
const MAX_CORE_INSTANCES: u32 = 256;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SandboxError(pub(crate) String);

impl From<wasmtime::Error> for SandboxError {
    fn from(error: wasmtime::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

pub struct Sandbox {
    linker: Linker<State>,
    driver: Driver,
    cache: Option<PathBuf>,
}

impl Sandbox {
    /// Makes room for `instances` at once. Compiled code is kept in the folder `cache`.
    pub fn new(
        limits: PluginLimits,
        instances: u32,
        cache: Option<PathBuf>,
    ) -> Result<Self, SandboxError> {
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true)
            .wasm_backtrace_max_frames(None);
        // A pool reserves much address space, which some systems refuse.
        let engine = Engine::new(config.clone().allocation_strategy(pool(limits, instances)))
            .or_else(|_| Engine::new(&config))?;

        let mut linker = Linker::new(&engine);
        wasi::link(&mut linker)?;
        bindings::Host_::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;

        let clock = engine.weak();
        let tick = move || {
            while clock.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TIME_SLICE);
            }
        };
        std::thread::Builder::new().spawn(tick).map_err(wasmtime::Error::from)?;
        Ok(Self { linker, driver: Driver::new(engine, limits), cache })
    }

    pub fn load(&self, bytes: &[u8], kind: Kind) -> Result<Plugin, SandboxError> {
        const COMPONENT_LAYER: [u8; 2] = [1, 0];
        if !bytes.starts_with(b"\0asm") {
            return Err(SandboxError("it is not WebAssembly".into()));
        }
        if bytes.get(6..8) != Some(&COMPONENT_LAYER) {
            return Err(SandboxError("it is a core module, not a component".into()));
        }
        let component = cache::compile(self.linker.engine(), bytes, self.cache.as_deref())?;
        Plugin::new(self.linker.instantiate_pre(&component)?, kind, self.driver.clone())
    }
}

fn pool(limits: PluginLimits, instances: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances)
        .total_stacks(instances)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .total_core_instances(instances * MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .total_memories(instances * MAX_MEMORIES + SPARE_MEMORIES)
        .max_unused_warm_slots(u32::MAX)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .total_tables(instances * MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_memory_size((limits.memory_mb as usize) << 20);
    // Wiping only the pages that an instance touched is much cheaper than faulting them in
    // again. Without the scan, keeping memory resident would touch all of it.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(256 << 10)
            .table_keep_resident(64 << 10);
    }
    pool
}
