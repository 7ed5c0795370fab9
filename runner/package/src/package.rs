//! A plugin's bytes, in the forms in which they travel.

use sealbench_builtins::{JUDGES, SCENARIOS};
use sealbench_record::{Blob, PluginUse};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};

use crate::script::damaged;
use crate::{Error, Language, MAX_MB, Result, Script};

/// A script's standalone component is its interpreter with this section at the end.
const SCRIPT_SECTION: &str = "sealbench:script";

#[derive(Clone)]
pub struct Package {
    /// What is compiled: the plugin itself, or its interpreter.
    pub component: Blob,
    /// With its JSON.
    script: Option<(Script, Blob)>,
}

impl Package {
    /// From a file's name and content. Of a script this is the one file: see [`Script::gather`].
    pub fn of_file(name: &str, bytes: Vec<u8>) -> Result<Self> {
        match Language::of_file(name) {
            Some(language) => Script::new(language, name, bytes).map(Self::of_script),
            None => Self::of_component(bytes),
        }
    }

    pub fn builtin(name: &str, bytes: &'static [u8]) -> Result<Self> {
        match Language::of_file(name) {
            Some(_) => Self::of_file(name, bytes.into()),
            None => Ok(Self { component: Blob::new(bytes), script: None }),
        }
    }

    pub fn of_script(script: Script) -> Self {
        let (component, json) =
            (script.language.interpreter().clone(), Blob::new(script.to_json()));
        Self { component, script: Some((script, json)) }
    }

    fn of_component(mut bytes: Vec<u8>) -> Result<Self> {
        const COMPONENT_LAYER: [u8; 2] = [1, 0];
        let hint = "name a .py or .js file, or a component that `sealbench plugin build` made";
        if !bytes.starts_with(b"\0asm") {
            return Err(Error::new("it is not WebAssembly", hint));
        }
        if bytes.get(6..8) != Some(&COMPONENT_LAYER) {
            return Err(Error::new("it is a core module, not a component", hint));
        }
        let Some(json) = custom_section(&bytes, SCRIPT_SECTION).map(<[u8]>::to_vec) else {
            return Ok(Self { component: Blob::new(bytes), script: None });
        };
        bytes.truncate(bytes.len().saturating_sub(script_section(&json).len()));
        Self::of_parts(Blob::new(bytes), Blob::new(json))
    }

    fn of_parts(interpreter: Blob, json: Blob) -> Result<Self> {
        let script = Script::from_json(json.bytes())?;
        if interpreter.hash().to_string() != script.runtime {
            return Err(damaged("its interpreter is not the one that its script names"));
        }
        // Our own is already packed, which spares a run that work.
        let ours =
            Some(script.language.interpreter()).filter(|ours| ours.hash() == interpreter.hash());
        Ok(Self { component: ours.cloned().unwrap_or(interpreter), script: Some((script, json)) })
    }

    /// The one that a run pins, from the blobs that the run keeps.
    pub fn pinned(pin: &PluginUse, blob: impl Fn(&str) -> Result<Blob>) -> Result<Self> {
        match &pin.runtime {
            Some(runtime) => Self::of_parts(blob(runtime)?, blob(&pin.blake3)?),
            None => Ok(Self { component: blob(&pin.blake3)?, script: None }),
        }
    }

    /// Whether what is compiled of it is a built-in, or our own interpreter.
    pub fn is_built_of_ours(&self) -> bool {
        let mut builtins = SCENARIOS.iter().chain(JUDGES);
        match self.script() {
            Some(script) => script.language.interpreter().hash() == self.component.hash(),
            None => builtins.any(|(_, bytes)| *bytes == self.component.bytes()),
        }
    }

    pub fn script(&self) -> Option<&Script> {
        self.script.as_ref().map(|(script, _)| script)
    }

    pub fn identity(&self) -> blake3::Hash {
        self.script.as_ref().map_or(&self.component, |(_, json)| json).hash()
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.script.iter().map(|(_, json)| json).chain([&self.component])
    }

    /// One file that needs no other.
    pub fn standalone(&self) -> Result<Vec<u8>> {
        let section = self.script.as_ref().map(|(_, json)| script_section(json.bytes()));
        let bytes = [self.component.bytes(), &section.unwrap_or_default()].concat();
        if bytes.len() as u64 > MAX_MB << 20 {
            return Err(Error::new(
                format!("it would be larger than {MAX_MB} MB"),
                "give it fewer dependencies",
            ));
        }
        Ok(bytes)
    }
}

fn script_section(json: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    CustomSection { name: SCRIPT_SECTION.into(), data: json.into() }
        .append_to_component(&mut bytes);
    bytes
}

pub fn custom_section<'a>(component: &'a [u8], name: &str) -> Option<&'a [u8]> {
    Parser::new(0).parse_all(component).map_while(|payload| payload.ok()).find_map(|payload| {
        match payload {
            Payload::CustomSection(section) if section.name() == name => Some(section.data()),
            _ => None,
        }
    })
}
