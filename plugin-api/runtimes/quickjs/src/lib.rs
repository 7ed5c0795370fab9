//! QuickJS behind `runtime.wit`. All that authors see is in the SDK, which the host supplies.

mod modules;
mod natives;

use std::cell::OnceCell;

use rquickjs::{CatchResultExt, Context, Ctx, Function, Module, Object, Persistent, Promise};

wit_bindgen::generate!({ path: "../runtime.wit" });

/// Below the stack that this is linked with, so that deep recursion throws and does not trap.
const STACK_BYTES: usize = 768 << 10;
/// A collection writes to every object, so a short call is much cheaper without one.
const FIRST_COLLECTION_BYTES: usize = 16 << 20;

struct Started {
    context: Context,
    /// The SDK's module, which exports `call`, `idle` and `rejected`.
    sdk: Persistent<Object<'static>>,
}

thread_local! {
    static STARTED: OnceCell<Started> = const { OnceCell::new() };
}

struct QuickJs;

impl Guest for QuickJs {
    fn start(path: String) -> Result<(), String> {
        let context = new_context().map_err(|error| error.to_string())?;
        let sdk = context.with(|ctx| {
            let sdk = natives::install(&ctx).and_then(|()| Module::import(&ctx, path)?.finish());
            let sdk: Object = sdk.catch(&ctx).map_err(|error| error.to_string())?;
            Ok::<_, String>(Persistent::save(&ctx, sdk))
        })?;
        STARTED.with(|slot| slot.set(Started { context, sdk })).map_err(|_| "started twice".into())
    }

    fn call(request: String) -> Result<String, String> {
        let context =
            STARTED.with(|slot| Some(slot.get()?.context.clone())).ok_or("not started")?;
        context.with(|ctx| answer(&ctx, request).catch(&ctx).map_err(|error| error.to_string()))
    }
}

fn new_context() -> rquickjs::Result<Context> {
    let runtime = rquickjs::Runtime::new()?;
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
    runtime.set_loader(modules::FromHost, modules::FromHost);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let _ = sdk_function(&ctx, "rejected")
            .and_then(|f| f.call::<_, ()>((promise, reason, handled)));
    })));
    Context::full(&runtime)
}

fn sdk_function<'js>(ctx: &Ctx<'js>, name: &str) -> rquickjs::Result<Function<'js>> {
    let sdk = STARTED.with(|slot| Some(slot.get()?.sdk.clone()));
    sdk.ok_or(rquickjs::Error::Unknown)?.restore(ctx)?.get(name)
}

/// The event loop. Whenever no job is left, `idle` must bring the answer nearer.
fn answer(ctx: &Ctx, request: String) -> rquickjs::Result<String> {
    let answer: Promise = sdk_function(ctx, "call")?.call((request,))?;
    loop {
        match answer.finish() {
            Err(rquickjs::Error::WouldBlock) => sdk_function(ctx, "idle")?.call::<_, ()>(())?,
            settled => return settled,
        }
    }
}

export!(QuickJs);
