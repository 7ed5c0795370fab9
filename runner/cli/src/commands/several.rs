//! `sealbench run` with several models or variants: a run of each, and a ranking.

use std::path::Path;

use sealbench_engine::{History, Options};
use sealbench_record::{RunFolder, seal};
use sealbench_report::{Pool, Shown, rank};
use sealbench_suite::Suite;
use serde_json::json;

use super::Done;
use super::run::find_baseline;
use super::series::{Member, Series, exit_of, part_of};
use crate::args::{RunArgs, SuiteArgs};
use crate::failure::{Failure, printed};
use crate::{runs, screen, views};

/// What sets one run apart from the others.
pub struct Entrant {
    model: Option<String>,
    variant: Option<String>,
}

/// Each model with each variant. There is always one.
pub fn entrants(args: &SuiteArgs) -> Vec<Entrant> {
    let each = |names: Vec<String>| {
        if names.is_empty() { vec![None] } else { names.into_iter().map(Some).collect() }
    };
    let variants = each(if args.variant.is_empty() {
        Suite::variants(&args.suite)
    } else {
        args.variant.clone()
    });
    let with_variants = |model: Option<String>| {
        variants
            .iter()
            .map(move |variant| Entrant { model: model.clone(), variant: variant.clone() })
    };
    each(args.play.model.clone()).into_iter().flat_map(with_variants).collect()
}

impl Entrant {
    pub fn options(&self, args: &SuiteArgs) -> Options {
        let (_, mut options) = args.clone().into_options();
        (options.overrides.subject.model, options.overrides.variant) =
            (self.model.clone(), self.variant.clone());
        options
    }

    fn name(&self, args: &SuiteArgs) -> String {
        let model = self.model.as_deref().filter(|_| args.play.model.len() > 1);
        Vec::from_iter(model.into_iter().chain(self.variant.as_deref())).join(" ")
    }
}

pub async fn run(args: &RunArgs, entrants: &[Entrant]) -> Done {
    if args.watch {
        return Err(Failure::input(
            "--watch makes one run at a time",
            "give one --model, and one --variant",
        ));
    }
    let reused = args.reuse.as_deref().map(runs::find).transpose()?;
    let mut members = Vec::new();
    for entrant in entrants {
        let mut prepared = sealbench_engine::prepare(
            &args.suite.suite,
            entrant.options(&args.suite),
            &mut Vec::new(),
        )
        .await?;
        let mut history = History::default();
        prepared.plan.reuse = reused.as_ref().map(seal::refer_to).transpose()?;
        reused.iter().try_for_each(|run| history.reuse(run))?;
        let (ledger, family) = (args.filing.file_to.as_deref(), entrants.len() as u32);
        let find = |name: &Path| find_baseline(name, ledger, &prepared.plan, family);
        // Its own part of an earlier series, or else one baseline for all.
        let own = |name| find(&part_of(name, &entrant.name(&args.suite))).or_else(|_| find(name));
        let baseline = args.baseline().map(own).transpose()?;
        members.push(Member { name: entrant.name(&args.suite), prepared, baseline, history });
    }
    let cap = members[0].prepared.plan.limits.run;
    let series = Series {
        cap,
        out: args.out.as_deref(),
        label: args.label.as_deref(),
        filing: &args.filing,
    };
    let made = series.play(members).await?;

    let pool = |(name, run): &(String, sealbench_report::SealedRun)| {
        Pool::open(name, std::slice::from_ref(&run.folder), Shown::Open)
    };
    let ranking = rank(&made.iter().map(pool).collect::<Result<Vec<_>, _>>()?);
    printed(match args.json {
        true => screen::print_json(&RunFolder::json_text(
            &json!({ "runs": views::runs_as_json(&made), "ranking": ranking }),
        )),
        false => views::runs(&mut views::ranking(&ranking), &made).print(),
    })?;
    Ok(exit_of(&made))
}
