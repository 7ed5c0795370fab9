//! Code generated from the WIT package. Authors never see it.
#![allow(unsafe_code, clippy::too_many_arguments)]

wit_bindgen::generate!({ path: "../wit", world: "host", additional_derives: [PartialEq] });

pub use sealbench::plugin::{app, files, model, tools, transcript, types};

/// The host's functions. A native build has no host, so a test's fake one answers.
pub(crate) mod host {
    #[cfg(target_arch = "wasm32")]
    pub use super::{
        app::{inspect, offered as offered_apps},
        files::{paths, read},
        model::{chat, embed, rerank},
        tools::{call, fault, offered as offered_tools},
        transcript::{add, left, print, record_check, requests, set_ending, set_state},
    };
    #[cfg(not(target_arch = "wasm32"))]
    pub use crate::testing::calls::*;
    #[cfg(target_arch = "wasm32")]
    pub use wasip2::random::random::get_random_u64;
}

// One world for each exported interface: two worlds that shared one would clash in this crate.
macro_rules! exported_interface {
    ($module:ident, $world:literal, $path:literal, $export:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "../wit",
                inline: $world,
                pub_export_macro: true,
                export_macro_name: $export,
                default_bindings_module: $path,
                with: { "sealbench:plugin/types@0.1.0": crate::bindings::types },
            });
            pub use exports::sealbench::plugin::$module::*;
        }
    };
}

exported_interface!(
    plugin,
    "package sealbench:sdk; world plugin { export sealbench:plugin/plugin@0.1.0; }",
    "sealbench_plugin::bindings::plugin",
    "export_plugin"
);

exported_interface!(
    playing,
    "package sealbench:sdk; world playing { export sealbench:plugin/playing@0.1.0; }",
    "sealbench_plugin::bindings::playing",
    "export_playing"
);

exported_interface!(
    judging,
    "package sealbench:sdk; world judging { export sealbench:plugin/judging@0.1.0; }",
    "sealbench_plugin::bindings::judging",
    "export_judging"
);
