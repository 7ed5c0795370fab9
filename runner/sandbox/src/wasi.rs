//! WASI 0.2 with nothing granted, so that ordinary toolchains' output links and runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::{DynPollable, OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView, WasiView};

use crate::instance::{Port, State};

/// 2000-01-01T00:00:00Z.
const START_OF_TIME: Duration = Duration::from_secs(946_684_800);
/// Every reading moves the clock on, so that a plugin which waits for it gets there.
const TICK_NANOS: u64 = 1_000_000;
const MAX_HANDLES: usize = 10_000;
const MAX_BYTES_AT_ONCE: usize = 1 << 20;

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker.allow_shadowing(true), |state| state)
}

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    clock: Clock,
}

impl State {
    fn wasi(&mut self) -> &mut Wasi {
        self.wasi.get_or_insert_with(|| {
            let clock = Clock::default();
            let mut seeds = ChaCha12Rng::from_seed(self.seed);
            let context = WasiCtx::builder()
                .stdout(Printer(self.port.clone()))
                .stderr(Printer(self.port.clone()))
                .wall_clock(clock.clone())
                .secure_random(ChaCha12Rng::from_rng(&mut seeds))
                .insecure_random(ChaCha12Rng::from_rng(&mut seeds))
                .insecure_random_seed(rand::RngExt::random(&mut seeds))
                .max_random_size(MAX_BYTES_AT_ONCE as u64)
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false)
                .build();
            let mut table = ResourceTable::new();
            table.set_max_capacity(MAX_HANDLES);
            Box::new(Wasi { context, table, clock })
        })
    }

    /// Sleeping takes no real time: the clock jumps ahead, and the wait is over.
    fn sleep_until(&mut self, nanos: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.wasi().clock.0.fetch_max(nanos, Ordering::Relaxed);
        monotonic_clock::Host::subscribe_duration(&mut self.clocks(), 0)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi();
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.table }
    }
}

/// Virtual nanoseconds since the instance began.
#[derive(Clone, Default)]
struct Clock(Arc<AtomicU64>);

impl Clock {
    fn read(&self) -> u64 {
        let now = self.0.load(Ordering::Relaxed);
        self.0.store(now.saturating_add(TICK_NANOS), Ordering::Relaxed);
        now
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(TICK_NANOS)
    }

    fn now(&self) -> Duration {
        START_OF_TIME + Duration::from_nanos(self.read())
    }
}

impl monotonic_clock::Host for State {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(self.wasi().clock.read())
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(TICK_NANOS)
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.sleep_until(when)
    }

    fn subscribe_duration(&mut self, nanos: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let when = self.wasi().clock.read().saturating_add(nanos);
        self.sleep_until(when)
    }
}

/// Standard output and error.
struct Printer(Port);

impl IsTerminal for Printer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printer {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(Self(self.0.clone()))
    }

    /// Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Printer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.lock().output.print(&bytes).map_err(|halt| StreamError::Trap(halt.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_BYTES_AT_ONCE)
    }
}

#[async_trait::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}
