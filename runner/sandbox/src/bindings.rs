//! Code generated from the WIT package.
#![allow(unsafe_code)]

wasmtime::component::bindgen!({
    path: "../../plugin-api/wit",
    world: "host",
    imports: { "sealbench:plugin/transcript.print": trappable, "sealbench:plugin/files": trappable,
        "sealbench:plugin/app.offered": trappable,
        "sealbench:plugin/tools.fault": trappable, default: async | trappable },
});

pub use sealbench::plugin::{app, files, model, tools, transcript, types};

macro_rules! exported_interface {
    ($module:ident, $world:literal) => {
        pub mod $module {
            wasmtime::component::bindgen!({
                path: "../../plugin-api/wit",
                inline: $world,
                exports: { default: async },
                with: { "sealbench:plugin/types": crate::bindings::types },
            });
        }
    };
}

exported_interface!(
    plugin,
    "package sealbench:host; world guest { export sealbench:plugin/plugin@0.1.0; }"
);
exported_interface!(
    playing,
    "package sealbench:host; world guest { export sealbench:plugin/playing@0.1.0; }"
);
exported_interface!(
    judging,
    "package sealbench:host; world guest { export sealbench:plugin/judging@0.1.0; }"
);

pub mod runtime {
    wasmtime::component::bindgen!({
        path: "../../plugin-api/runtimes/runtime.wit",
        imports: { "read": trappable, default: async | trappable },
        exports: { default: async },
    });
}

pub use judging::exports::sealbench::plugin::judging::Episode;
