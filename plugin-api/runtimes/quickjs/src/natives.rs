//! The global `host`, which the SDK takes for itself.

use rquickjs::{Ctx, Function, Object, Result, TypedArray};
use wasip2::clocks::{monotonic_clock, wall_clock};

pub fn install<'js>(ctx: &Ctx<'js>) -> Result<()> {
    let host = Object::new(ctx.clone())?;
    let read = |ctx: Ctx<'js>, path: String| {
        crate::read(&path).map(|bytes| TypedArray::new_copy(ctx, bytes)).transpose()
    };
    let decode = |bytes: TypedArray<u8>| {
        // SAFETY: no JavaScript runs while the bytes are borrowed.
        String::from_utf8_lossy(unsafe { bytes.as_bytes() }.unwrap_or_default()).into_owned()
    };
    let encode = |ctx: Ctx<'js>, text: String| TypedArray::new_copy(ctx, text.as_bytes());
    let sleep = |ms: f64| drop(monotonic_clock::subscribe_duration((ms * 1e6) as u64));
    host.set("ask", Function::new(ctx.clone(), |request: String| crate::ask(&request))?)?;
    host.set("read", Function::new(ctx.clone(), read)?)?;
    host.set("decode", Function::new(ctx.clone(), decode)?)?;
    host.set("encode", Function::new(ctx.clone(), encode)?)?;
    host.set("random", Function::new(ctx.clone(), random)?)?;
    host.set("sleep", Function::new(ctx.clone(), sleep)?)?;
    ctx.globals().set("host", host)
}

/// Keeps no state here, where every episode would start from the same.
fn random() -> f64 {
    (wasip2::random::random::get_random_u64() >> 11) as f64 / (1u64 << 53) as f64
}

/// QuickJS reads all of its clocks through this.
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    let now = wall_clock::now();
    now.seconds as f64 * 1e6 + f64::from(now.nanoseconds / 1000)
}
