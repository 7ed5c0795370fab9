//! `sealbench rescore`, `audit` and `calibrate`: runs that judge plays which they did not make.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use sealbench_engine::{Adoption, Options, Source};
use sealbench_record::{AuditFlags, Error, MAX_REPLICATES, Plan, RunFolder, seal};
use sealbench_report::{Exit, SealedRun};
use sealbench_suite::Judging;

use super::play::{Play, conclude};
use super::{Done, block_on};
use crate::args::{ChoiceArgs, PlayArgs};
use crate::failure::{Failure, printed};
use crate::filing::{Filing, FilingArgs};
use crate::screen::Text;
use crate::views::{self, counted};
use crate::{runs, sheet};

const CRITERIA: &str = include_str!("../../../../judges/audit/criteria.toml");

#[derive(Args)]
pub struct JudgeArgs {
    /// The new run's folder, which must be new or empty [default: a new one in results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A name by which other commands find the new run
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Print report.json in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filing: FilingArgs,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten, next_help_heading = "The role `judge`, and the limits")]
    play: PlayArgs,
}

#[derive(Args)]
pub struct RescoreArgs {
    /// A run's folder, or a label for its latest run
    run: PathBuf,
    /// A file of [[judges]] and [models.*], or a suite [default: the run's own judges]
    #[arg(long, value_name = "FILE")]
    judges: Option<PathBuf>,
    /// A sheet from `sample`, with your verdicts. Only its episodes are taken
    #[arg(long, value_name = "SHEET")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    common: JudgeArgs,
}

#[derive(Args)]
pub struct AuditArgs {
    /// A run's folder, or a label for its latest run
    #[arg(required_unless_present = "print_criteria")]
    run: Option<PathBuf>,
    /// story, character:NAME or turn:N [default: story]
    #[arg(long)]
    scope: Option<String>,
    /// Who names the errors: model, program or hybrid [default: hybrid]
    #[arg(long)]
    mode: Option<String>,
    /// The errors and their penalties [default: what --print-criteria prints]
    #[arg(long, value_name = "FILE")]
    criteria: Option<PathBuf>,
    /// Print the default criteria, to be edited
    #[arg(long, exclusive = true)]
    print_criteria: bool,
    /// A file with [models.judge] and any [limits.*]
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,
    #[command(flatten)]
    common: JudgeArgs,
}

#[derive(Args)]
pub struct CalibrateArgs {
    /// A file of judges and labelled cases, or the folder of a suite.toml
    #[arg(default_value = "suite.toml")]
    suite: PathBuf,
    /// How often each case is judged [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_REPLICATES)))]
    repeats: Option<u32>,
    #[command(flatten)]
    common: JudgeArgs,
}

pub fn rescore(args: RescoreArgs) -> Done {
    let mut source = source(runs::find(&args.run)?)?;
    if let Some(path) = &args.labels {
        let (sheet, blank) =
            sheet::read(path, &source.reference.seal, source.plan.selection.planned)?;
        if blank > 0 {
            let note =
                format!("left out, for want of a verdict: {} of the sheet", counted(blank, "row"));
            Text::default().line(note).print_to_stderr();
        }
        source.sheet = Some(sheet);
    }
    args.common.judge(&args.judges.unwrap_or_default(), Adoption::Run(source), None, None)
}

pub fn audit(args: AuditArgs) -> Done {
    let Some(run) = args.run else {
        let mut text = Text::default();
        CRITERIA.lines().for_each(|line| _ = text.line(line));
        return printed(text.print()).map(|()| Exit::Done);
    };
    let absolute = |path: PathBuf| std::path::absolute(&path).map_err(Error::at(&path));
    let criteria = args.criteria.map(absolute).transpose()?;
    let flags = AuditFlags { scope: args.scope, mode: args.mode, criteria };
    args.common.judge(
        &args.models.unwrap_or_default(),
        Adoption::Run(source(runs::find(&run)?)?),
        Some(flags),
        None,
    )
}

pub fn calibrate(args: CalibrateArgs) -> Done {
    args.common.judge(&args.suite, Adoption::Cases, None, args.repeats)
}

pub fn source(folder: RunFolder) -> Result<Box<Source>, Failure> {
    let (plan, reference) = (folder.plan()?, seal::refer_to_sealed(&folder)?);
    Ok(Box::new(Source { folder, plan, reference, sheet: None }))
}

pub fn adopt(options: &mut Options, adoption: Adoption, audit: Option<AuditFlags>) {
    let reads_items = matches!(adoption, Adoption::Cases);
    options.overrides.judging = Some(Judging { reads_items, audit });
    options.adopts = Some(adoption);
}

/// An audit is read episode by episode, so its findings come before the summary.
pub fn conclude_judging(run: &SealedRun, plan: &Plan, json: bool) -> Done {
    if !json && plan.rescoring().is_some_and(|rescoring| rescoring.audit.is_some()) {
        printed(views::audit(&run.folder)?.print())?;
    }
    conclude(run, plan, json)
}

impl JudgeArgs {
    /// `file` is empty where there is none.
    fn judge(
        self,
        file: &Path,
        adoption: Adoption,
        audit: Option<AuditFlags>,
        repeats: Option<u32>,
    ) -> Done {
        self.play.check_one_model()?;
        let mut options = self.choice.of(self.play);
        options.overrides.replicates = repeats;
        adopt(&mut options, adoption, audit);
        block_on(async {
            let mut prepared = sealbench_engine::prepare(file, options, &mut Vec::new()).await?;
            prepared.plan.label = self.label;
            let play = Play::new(prepared, Default::default(), None, Filing::new(&self.filing));
            let (run, plan) = play.begin(self.out.as_deref(), None).await?;
            conclude_judging(&run, &plan, self.json)
        })
    }
}
