//! Loads a script once, and keeps the memory that this leaves.
//!
//! An interpreter takes its memory from a core module that the host supplies. So a module that is
//! nothing but that memory makes every later instance start with the script already imported, and
//! shares with it, copy-on-write, all pages that it does not change.

use sealbench_package::{Script, custom_section};
use sealbench_record::{Blob, Cause};
use serde_json::json;
use wasm_encoder::{ConstExpr, DataSection, ExportKind, ExportSection, MemorySection, MemoryType};
use wasmtime::component::{Component, Linker, WasmList};
use wasmtime::{Module, Result, Store};

use super::results::Loaded;
use super::{Scripted, send};
use crate::bindings::runtime::{Runtime, RuntimePre};
use crate::driver::Driver;
use crate::instance::State;
use crate::runtime::faulty;
use crate::{Description, Halt, SandboxError};

const PAGE_BYTES: usize = 1 << 16;

pub struct Interpreter<'a> {
    linker: &'a Linker<State>,
    component: &'a Component,
    /// The module of its memory before any script.
    first_image: &'a [u8],
}

impl<'a> Interpreter<'a> {
    pub fn new(
        linker: &'a Linker<State>,
        component: &'a Component,
        blob: &'a Blob,
    ) -> Result<Self, SandboxError> {
        let first_image = custom_section(blob.bytes(), "sealbench:image");
        Ok(Self {
            linker,
            component,
            first_image: first_image.ok_or_else(|| faulty("its interpreter has no memory"))?,
        })
    }

    pub async fn load(
        &self,
        script: &Script,
        entry: &str,
        driver: &Driver,
    ) -> Result<(Scripted, Description), SandboxError> {
        let (image, loaded) = {
            let (fresh, start) = (self.link(self.first_image).map_err(faulty)?, script.start());
            driver.run_alone(|store| import(store, &fresh, &start, entry)).await?
        };
        let description = loaded.description(script)?;
        let linked = self.link(&image).map_err(faulty)?;
        Ok((
            Scripted { linked, language: script.language, functions: loaded.functions },
            description,
        ))
    }

    fn link(&self, image: &[u8]) -> Result<RuntimePre<State>> {
        let mut linker = self.linker.clone();
        linker.root().module("image", &Module::from_binary(self.linker.engine(), image)?)?;
        RuntimePre::new(linker.instantiate_pre(self.component)?)
    }
}

async fn import(
    mut store: Store<State>,
    fresh: &RuntimePre<State>,
    start: &str,
    entry: &str,
) -> Result<(Vec<u8>, Loaded)> {
    let instance = fresh.instance_pre().instantiate_async(&mut store).await?;
    let runtime = Runtime::new(&mut store, &instance)?;
    runtime.call_start(&mut store, start).await?.map_err(|why| Halt::broke(Cause::Plugin, why))?;
    let answer = send(&mut store, &runtime, &json!({ "load": entry })).await?;
    let loaded = answer.read(&store.data().files, "`describe`")?;

    // The memory has its own limit, and is not output.
    store.set_hostcall_fuel(usize::MAX);
    let dump = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut store, "dump")?;
    let (memory,) = dump.call_async(&mut store, ()).await?;
    Ok((image_of(memory.as_le_slice(&store)), loaded))
}

fn image_of(memory: &[u8]) -> Vec<u8> {
    let minimum = (memory.len() / PAGE_BYTES) as u64;
    let shape =
        MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
    let mut image = wasm_encoder::Module::new();
    image
        .section(MemorySection::new().memory(shape))
        .section(ExportSection::new().export("memory", ExportKind::Memory, 0))
        .section(DataSection::new().active(0, &ConstExpr::i32_const(0), memory.iter().copied()));
    image.finish()
}
