//! The wasmtime engine, shared by every plugin of a run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sealbench_package::{Files, Package};
use sealbench_record::PluginLimits;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::driver::Driver;
use crate::instance::{MAX_TABLE_ELEMENTS, State};
use crate::script::Interpreter;
use crate::{Kind, Plugin, bindings, cache, grants, wasi};

/// How long a plugin runs before its CPU time is checked and others get a turn.
const TIME_SLICE: Duration = Duration::from_millis(10);
const MAX_MEMORIES: u32 = 2;
/// Without slots to spare, a scenario and a judge keep evicting each other's memory image.
const SPARE_MEMORIES: u32 = 512;
const MAX_TABLES: u32 = 4;
const MAX_CORE_INSTANCES: u32 = 256;

/// The native stack of an instance. An interpreter needs a few frames for each call of its script's.
const STACK_BYTES: usize = 8 << 20;

pub use sealbench_package::Error as SandboxError;

pub struct Sandbox {
    linker: Linker<State>,
    driver: Driver,
    cache: Option<PathBuf>,
    components: HashMap<blake3::Hash, Component>,
}

impl Sandbox {
    /// Makes room for `instances` at once. Compiled code is kept under the folder `cache`.
    pub fn new(
        limits: PluginLimits,
        instances: u32,
        cache: Option<&Path>,
    ) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            .max_wasm_stack(STACK_BYTES)
            .async_stack_size(STACK_BYTES + (1 << 20))
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true)
            .wasm_backtrace_max_frames(None);
        // A pool reserves much address space, which some systems refuse.
        let engine = Engine::new(config.clone().allocation_strategy(pool(limits, instances)))
            .or_else(|_| Engine::new(&config))?;

        let mut linker = Linker::new(&engine);
        wasi::link(&mut linker)?;
        bindings::Host_::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        bindings::runtime::Runtime::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;

        let clock = engine.weak();
        let tick = move || {
            while clock.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TIME_SLICE);
            }
        };
        std::thread::Builder::new().spawn(tick)?;
        Ok(Self {
            linker,
            driver: Driver::new(engine, limits, instances),
            cache: cache.map(|cache| cache.join("compiled")),
            components: HashMap::new(),
        })
    }

    /// For a plugin out of a run's folder. Only code that sealbench came with enters the cache.
    pub async fn load_foreign(
        &mut self,
        package: &Package,
        kind: Kind,
        files: Files,
    ) -> Result<Plugin, SandboxError> {
        self.load_keeping(package, Some(kind), files, package.is_built_of_ours()).await
    }

    /// Loads it as a `kind`, or else as whichever it is. `files` is all that it can read.
    pub async fn load(
        &mut self,
        package: &Package,
        kind: Option<Kind>,
        files: Files,
    ) -> Result<Plugin, SandboxError> {
        self.load_keeping(package, kind, files, true).await
    }

    async fn load_keeping(
        &mut self,
        package: &Package,
        kind: Option<Kind>,
        files: Files,
        keeps: bool,
    ) -> Result<Plugin, SandboxError> {
        let component = match self.components.entry(package.component.hash()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let compiled = cache::compile(
                    self.linker.engine(),
                    &package.component,
                    self.cache.as_deref(),
                    keeps,
                );
                new.insert(compiled.map_err(faulty)?)
            }
        };
        grants::check(component)?;
        let (entry, driver) = (files.entry().to_owned(), self.driver.with_files(files));
        match package.script() {
            Some(script) => {
                let interpreter = Interpreter::new(&self.linker, component, &package.component)?;
                Plugin::of_script(interpreter.load(script, &entry, &driver).await?, kind, driver)
            }
            None => {
                Plugin::of_component(
                    self.linker.instantiate_pre(component).map_err(faulty)?,
                    kind,
                    driver,
                )
                .await
            }
        }
    }
}

/// For whatever is wrong with a plugin itself.
pub fn faulty(why: impl Display) -> SandboxError {
    SandboxError::new(format!("{why:#}"), "correct the plugin")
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
            .linear_memory_keep_resident(2 << 20)
            .table_keep_resident(64 << 10);
    }
    pool
}
