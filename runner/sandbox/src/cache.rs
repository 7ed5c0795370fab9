//! Keeps compiled plugins between runs. A cache that cannot be used only costs time.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use sealbench_record::Blob;
use wasmtime::Engine;
use wasmtime::component::Component;

const EXTENSION: &str = "cwasm";
const MAX_ENTRIES: usize = 64;

/// Unless it `keeps`, the cache is only read.
pub fn compile(
    engine: &Engine,
    blob: &Blob,
    cache: Option<&Path>,
    keeps: bool,
) -> wasmtime::Result<Component> {
    let bytes = blob.bytes();
    let Some(folder) = cache.filter(|folder| is_private(folder)) else {
        return Component::from_binary(engine, bytes);
    };
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    let name = format!("{}-{:016x}.{EXTENSION}", blob.hash(), compiler.finish());
    let path = folder.join(name);

    // SAFETY: only this user can write to the folder, and an entry appears there whole, by a
    // rename, and is never changed.
    #[allow(unsafe_code)]
    let cached = || unsafe { Component::deserialize_file(engine, &path) };
    if let Ok(component) = cached() {
        return Ok(component);
    }
    if !keeps {
        return Component::from_binary(engine, bytes);
    }
    // Compiling takes every core, and another process may be at this very one.
    let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    if let Ok(component) = cached() {
        return Ok(component);
    }
    let component = Component::from_binary(engine, bytes)?;
    let _ = store(&component, folder, &path);
    Ok(component)
}

/// The cache holds native code, so nobody else may be able to put any there.
fn is_private(folder: &Path) -> bool {
    let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    fs::metadata(folder).is_ok_and(|folder| {
        folder.uid() == rustix::process::geteuid().as_raw() && folder.mode() & 0o022 == 0
    })
}

fn store(component: &Component, folder: &Path, path: &Path) -> wasmtime::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&component.serialize()?)?;
    file.as_file().sync_data()?;
    file.persist(path)?;

    let mut entries: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|found| found == EXTENSION))
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    entries.sort();
    for (_, oldest) in entries.iter().rev().skip(MAX_ENTRIES) {
        fs::remove_file(oldest)?;
    }
    Ok(())
}
