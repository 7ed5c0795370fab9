//! `sealbench tier`: several suites' slices under one cap, compared set by set.

use std::path::PathBuf;

use clap::Args;
use sealbench_record::RunFolder;
use sealbench_suite::{Overrides, Set, Tier};
use serde_json::json;

use super::run::find_baseline;
use super::series::{Member, Series, exit_of, part_of};
use super::{Done, block_on};
use crate::args::PlayArgs;
use crate::failure::{Failure, printed};
use crate::filing::FilingArgs;
use crate::screen::Text;
use crate::{runs, screen, views};

#[derive(Args)]
pub struct TierArgs {
    /// A file of [[sets]]
    #[arg(default_value = "tier.toml")]
    file: PathBuf,
    /// A folder in which each set gets its run [default: results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Labels each run NAME-SET
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// An earlier tier's --out, --label or --group, or a folder of SET.jsonl baseline files
    /// [with no value: each suite's promoted baseline]
    #[arg(long, value_name = "NAME", num_args = 0..=1)]
    baseline: Option<Option<PathBuf>>,
    /// Print each set's report.json in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filing: FilingArgs,
    #[command(flatten, next_help_heading = "The subject, and the limits of the whole tier")]
    play: PlayArgs,
}

pub fn tier(args: TierArgs) -> Done {
    args.play.check_one_model()?;
    let Tier { sets, limits } = Tier::load(&args.file)?;
    let (cap, family) =
        (args.play.clone().into_options().overrides.caps.or(limits), sets.len() as u32);
    block_on(async {
        let mut members = Vec::new();
        for Set { suite, name, overrides } in sets {
            let mut options = args.play.clone().into_options();
            // A suite's own limits still hold for its set.
            options.overrides =
                Overrides { subject: options.overrides.subject, other_caps: cap, ..overrides };
            let prepared = sealbench_engine::prepare(&suite, options, &mut Vec::new()).await?;
            let name = name.unwrap_or_else(|| prepared.plan.name.clone());
            let find = |earlier: &Option<PathBuf>| {
                let own =
                    earlier.as_deref().map(|earlier| part_of(earlier, &name)).unwrap_or_default();
                find_baseline(&own, args.filing.file_to.as_deref(), &prepared.plan, family)
                    .inspect_err(|_| say_lacking(&name))
            };
            let baseline = args.baseline.as_ref().map(find).transpose()?;
            members.push(Member { name, prepared, baseline, history: Default::default() });
        }
        let series = Series {
            cap,
            out: args.out.as_deref(),
            label: args.label.as_deref(),
            filing: &args.filing,
        };
        let made = series.play(members).await?;
        printed(match args.json {
            true => screen::print_json(&RunFolder::json_text(
                &json!({ "runs": views::runs_as_json(&made) }),
            )),
            false => views::runs(&mut views::sets(&made), &made).print(),
        })?;
        Ok::<_, Failure>(exit_of(&made))
    })
}

fn say_lacking(set: &str) {
    let file = format!("{}.jsonl", runs::file_name(set));
    let note = format!("the set `{set}` has no baseline: no {file}, run, group or label");
    Text::default().line(note).print_to_stderr();
}
