//! One function for each command.

mod cohort;
mod compare;
mod import;
mod init;
mod judge;
mod ledger;
mod play;
mod plugin;
mod promote;
mod resume;
mod run;
mod sample;
mod series;
mod several;
mod show;
mod sign;
mod tier;
mod verify;
mod watch;

use std::net::Ipv4Addr;

use sealbench_engine::Options;
use sealbench_report::Exit;
use sealbench_suite::{Place, Problems};
use tokio::net::TcpListener;

use crate::args::{StubArgs, SuiteArgs};
use crate::failure::{Failure, printed};
use crate::screen::Text;
use crate::views;
pub use cohort::{CohortCommand, cohort};
pub use compare::{CompareArgs, ExportArgs, SummaryArgs, compare, export, summary};
pub use import::{ImportArgs, import};
pub use init::init;
pub use judge::{AuditArgs, CalibrateArgs, RescoreArgs, audit, calibrate, rescore};
pub use ledger::{LedgerCommand, ledger};
pub use plugin::{PluginCommand, plugin};
pub use promote::{PromoteArgs, promote};
pub use resume::resume;
pub use run::run;
pub use sample::{SampleArgs, sample};
pub use show::show;
pub use sign::{SignArgs, sign};
pub use tier::{TierArgs, tier};
pub use verify::{Checks, VerifyArgs, verify};

type Done = Result<Exit, Failure>;

fn block_on<T>(command: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Runtime::new();
    let runtime =
        runtime.map_err(|error| Failure::Unfinished(format!("cannot start threads: {error}")))?;
    let done = runtime.block_on(command);
    sealbench_engine::wait_for_processes();
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    done
}

pub fn check(args: SuiteArgs) -> Done {
    block_on(async {
        for entrant in several::entrants(&args) {
            let options = Options { needs_keys: false, ..entrant.options(&args) };
            let prepared = sealbench_engine::prepare(&args.suite, options, &mut Vec::new()).await?;
            let plan = prepared.plan.clone();
            printed(views::plan(&plan, prepared.worst_case().await?).print())?;
        }
        Ok(Exit::Done)
    })
}

pub fn stub(args: &StubArgs) -> Done {
    let mut problems = Problems::default();
    let loaded =
        sealbench_engine::load_stub(&args.file, "", Place::new(&args.file, None), &mut problems);
    let Some((stub, _)) = loaded.filter(|_| problems.is_empty()) else {
        return Err(problems.into());
    };
    let cannot_listen =
        |error| Failure::input(format!("cannot listen: {error}"), "choose another --port");
    block_on(async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port.unwrap_or(0)))
            .await
            .map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        printed(Text::default().line(format!("http://{address}/v1")).print())?;
        let served = sealbench_endpoint::serve(stub, listener).await;
        served.map(|()| Exit::Done).map_err(|error| Failure::Unfinished(error.to_string()))
    })
}
