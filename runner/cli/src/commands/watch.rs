//! `sealbench run --watch`: a series of ordinary runs that share their answers and their limits.

use std::sync::Arc;

use sealbench_engine::{History, Prepared};
use sealbench_record::{Amount, seal};
use sealbench_report::Exit;

use super::Done;
use super::play::{check_spend_is_known, conclude};
use super::run::{self, Others};
use crate::args::RunArgs;
use crate::failure::Failure;
use crate::inputs::Inputs;
use crate::screen::{FAINT, Text};
use crate::signals::Signals;
use crate::views::{counted, grouped};

struct Watch {
    /// Found once, by the first suite that loads.
    others: Option<Others>,
    history: Arc<History>,
    spent: Amount,
    elapsed_ms: u64,
}

pub async fn watch(args: &RunArgs) -> Done {
    let mut watch =
        Watch { others: None, history: Arc::default(), spent: Amount::ZERO, elapsed_ms: 0 };
    let (mut signals, mut inputs) = (Signals::listen()?, Inputs::default());
    loop {
        let mut paths = Vec::new();
        let prepared = tokio::select! {
            prepared = run::prepare(args, &mut paths) => prepared,
            () = signals.next() => return Ok(Exit::Interrupted),
        };
        inputs.add(paths);
        match prepared.and_then(|prepared| watch.within_limits(prepared)) {
            // After a run that could not be recorded, what was spent is not known.
            Ok(prepared) => watch.play(args, prepared).await?,
            Err(failure) => _ = failure.report(),
        }
        watch.say_waiting(inputs.existing());
        tokio::select! {
            biased;
            () = signals.next() => return Ok(Exit::Interrupted),
            () = inputs.changed() => {}
        }
    }
}

impl Watch {
    fn within_limits(&self, mut prepared: Prepared) -> Result<Prepared, Failure> {
        let limits = &mut prepared.plan.limits.run;
        check_spend_is_known(*limits, self.spent, "start the watch again with it")?;
        *limits = limits.less(self.spent, self.elapsed_ms);
        Ok(prepared)
    }

    async fn play(&mut self, args: &RunArgs, prepared: Prepared) -> Result<(), Failure> {
        let others = match &mut self.others {
            Some(others) => others,
            None => {
                let (others, history) = Others::find(args, &prepared.plan)?;
                self.history = history.into();
                self.others.insert(others)
            }
        };
        let (run, plan) = run::play(args, prepared, others, self.history.clone()).await?;
        conclude(&run, &plan, false)?;
        let history = Arc::get_mut(&mut self.history).expect("the run has ended");
        self.spent = self.spent.plus(history.follow(&run.folder)?);
        self.elapsed_ms = self.elapsed_ms.saturating_add(run.report.elapsed_ms);
        others.reuse = Some(seal::refer_to(&run.folder)?);
        others.sibling = Some(run.folder);
        Ok(())
    }

    fn say_waiting(&self, files: u64) {
        let tokens = self.spent.tokens.map_or("an unknown number of".into(), grouped);
        let cost = self.spent.usd.map_or(String::new(), |usd| format!(" and {usd}"));
        let line = format!(
            "watching {}; {tokens} tokens{cost} used so far; Ctrl-C ends it",
            counted(files, "file")
        );
        Text::default().put(FAINT, line).line("").line("").print_to_stderr();
    }
}
