//! Leaves it to the host what an `import` means.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Module, Result};
use serde_json::{Value, json};

pub struct FromHost;

fn ask(ctx: &Ctx, request: &Value) -> Result<String> {
    let answer: Value = serde_json::from_str(&crate::ask(&request.to_string())).unwrap_or_default();
    let refused = || Exception::throw_message(ctx, answer["error"].as_str().unwrap_or_default());
    answer["ok"].as_str().map(String::from).ok_or_else(refused)
}

impl Resolver for FromHost {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        ask(ctx, &json!({ "resolve": { "importer": importer, "name": name } }))
    }
}

impl Loader for FromHost {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        path: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        let module = Module::declare(ctx.clone(), path, ask(ctx, &json!({ "module": path }))?)?;
        module.meta()?.set("url", format!("file://{path}"))?;
        Ok(module)
    }
}
