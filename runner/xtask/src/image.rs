//! Takes an interpreter's memory out of its component, so that the host can swap it.
//!
//! The result imports the core module `image`, which is nothing but the memory and what it holds,
//! and exports `dump`, which returns all of that memory. The image that the interpreter starts
//! from goes in the custom section `sealbench:image`. So the host can load a script once, and
//! start every episode from the memory that this leaves, without compiling any code again.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, CodeSection, Component,
    ComponentAliasSection, ComponentExportKind, ComponentExportSection, ComponentImportSection,
    ComponentSectionId, ComponentTypeRef, ComponentTypeSection, ComponentValType, CoreTypeSection,
    CustomSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    InstanceSection, MemArg, MemoryType, Module, ModuleArg, ModuleSection, ModuleType,
    PrimitiveValType, RawSection, TypeSection, ValType,
};
use wasmparser::{Instance, Parser, Payload, Validator};

use crate::Result;

const IMAGE: &str = "image";
const MEMORY: &str = "memory";
const DUMP: &str = "dump";
const ANY_MEMORY: MemoryType =
    MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
const PAGE_BYTES: i32 = 1 << 16;
/// The image comes first, among core modules and among core instances.
const IMAGE_INDEX: u32 = 0;

type Reencoded<T> = std::result::Result<T, reencode::Error>;

pub fn split_out(original: &[u8]) -> Result<Vec<u8>> {
    let memory = Parser::new(0).parse_all(original).find_map(|payload| match payload {
        Ok(Payload::MemorySection(memories)) => memories.into_iter().next(),
        _ => None,
    });
    let memory = RoundtripReencoder.memory_type(memory.ok_or("the component has no memory")??)?;
    let (mut component, mut splitter) = (Component::new(), Splitter { memory, image: None });
    import_image(&mut component, memory);
    splitter.parse_component(&mut component, Parser::new(0), original)?;
    export_dump(&mut component)?;
    let image = splitter.image.ok_or("the component has no core module")?.finish();
    component.section(&CustomSection { name: "sealbench:image".into(), data: image.into() });
    Validator::new().validate_all(component.as_slice())?;
    Ok(component.finish())
}

fn import_image(component: &mut Component, memory: MemoryType) {
    let mut types = CoreTypeSection::new();
    types.ty().module(ModuleType::new().export(MEMORY, EntityType::Memory(memory)));
    component
        .section(&types)
        .section(ComponentImportSection::new().import(IMAGE, ComponentTypeRef::Module(0)))
        .section(InstanceSection::new().instantiate::<_, &str>(IMAGE_INDEX, []));
}

/// Copies a component, in which the first core module must be the one that has the memory.
struct Splitter {
    memory: MemoryType,
    image: Option<Module>,
}

impl Reencode for Splitter {
    type Error = Infallible;
}

impl ReencodeComponent for Splitter {
    fn module_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn instance_index(&mut self, index: u32) -> u32 {
        index + 1
    }

    fn parse_component_submodule(
        &mut self,
        out: &mut Component,
        _: Parser,
        module: &[u8],
    ) -> Reencoded<()> {
        let (code, image) = split_module(module, self.image.is_none().then_some(self.memory))?;
        self.image.get_or_insert(image);
        out.section(&ModuleSection(&code));
        Ok(())
    }

    fn parse_component_subcomponent(
        &mut self,
        out: &mut Component,
        _: Parser,
        data: &[u8],
        _: &[u8],
    ) -> Reencoded<()> {
        out.section(&RawSection { id: ComponentSectionId::Component.into(), data });
        Ok(())
    }

    fn parse_component_custom_section(
        &mut self,
        _: &mut Component,
        _: wasmparser::CustomSectionReader,
    ) -> Reencoded<()> {
        Ok(())
    }

    fn parse_instance(&mut self, out: &mut InstanceSection, instance: Instance) -> Reencoded<()> {
        let Instance::Instantiate { module_index: 0, args } = instance else {
            return reencode::component_utils::parse_instance(self, out, instance);
        };
        let mut args =
            Vec::from_iter(args.iter().map(|arg| (arg.name, self.instance_index(arg.index))));
        args.push((IMAGE, IMAGE_INDEX));
        let args = args.into_iter().map(|(name, index)| (name, ModuleArg::Instance(index)));
        out.instantiate(self.module_index(0), args);
        Ok(())
    }
}

/// The module without its custom sections. If it has the memory, that goes to the second one.
fn split_module(module: &[u8], memory: Option<MemoryType>) -> Reencoded<(Module, Module)> {
    let (mut code, mut image) = (Module::new(), Module::new());
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        let Some((id, range)) = payload.as_section() else { continue };
        let section = RawSection { id, data: &module[range] };
        match (payload, memory) {
            (Payload::CustomSection(_), _) | (Payload::DataCountSection { .. }, Some(_)) => {
                continue;
            }
            (Payload::ImportSection(original), Some(memory)) => {
                let mut imports = ImportSection::new();
                RoundtripReencoder.parse_import_section(&mut imports, original)?;
                code.section(imports.import(IMAGE, MEMORY, memory))
            }
            (Payload::MemorySection(_), Some(_)) => image
                .section(&section)
                .section(ExportSection::new().export(MEMORY, ExportKind::Memory, 0)),
            (Payload::DataSection(_), Some(_)) => image.section(&section),
            _ => code.section(&section),
        };
    }
    Ok((code, image))
}

fn export_dump(component: &mut Component) -> Result<()> {
    let types = Validator::new().validate_all(component.as_slice())?;
    let counts = types.as_ref();
    let list = counts.component_type_count();
    let mut signature = ComponentTypeSection::new();
    signature.defined_type().list(PrimitiveValType::U8);
    signature
        .function()
        .params::<_, ComponentValType>([])
        .result(Some(ComponentValType::Type(list)));
    let mut aliases = ComponentAliasSection::new();
    for (instance, kind, name) in [
        (counts.core_instance_count(), ExportKind::Func, DUMP),
        (IMAGE_INDEX, ExportKind::Memory, MEMORY),
    ] {
        aliases.alias(Alias::CoreInstanceExport { instance, kind, name });
    }
    let memory = [CanonicalOption::Memory(counts.memory_count())];
    let image = [(IMAGE, ModuleArg::Instance(IMAGE_INDEX))];
    let lifted = counts.component_function_count();
    component
        .section(&ModuleSection(&dump_module()))
        .section(InstanceSection::new().instantiate(counts.module_count(), image))
        .section(&aliases)
        .section(&signature)
        .section(CanonicalFunctionSection::new().lift(counts.function_count(), list + 1, memory))
        .section(ComponentExportSection::new().export(
            DUMP,
            ComponentExportKind::Func,
            lifted,
            None,
        ));
    Ok(())
}

/// A list is returned as the address of its start and length. Those go on a new page, which
/// starts as zeros and whose address is the length.
fn dump_module() -> Module {
    let mut types = TypeSection::new();
    types.ty().function([], [ValType::I32]);
    let mut body = Function::new([(1, ValType::I32)]);
    body.instructions()
        .i32_const(1)
        .memory_grow(0)
        .i32_const(PAGE_BYTES)
        .i32_mul()
        .local_tee(0)
        .local_get(0)
        .i32_store(MemArg { offset: 4, align: 2, memory_index: 0 })
        .local_get(0)
        .end();
    let mut module = Module::new();
    module
        .section(&types)
        .section(ImportSection::new().import(IMAGE, MEMORY, ANY_MEMORY))
        .section(FunctionSection::new().function(0))
        .section(ExportSection::new().export(DUMP, ExportKind::Func, 0))
        .section(CodeSection::new().function(&body));
    module
}
