//! Named runs that are made one after another, under one cap.

use std::path::{Path, PathBuf};

use sealbench_engine::{History, Prepared};
use sealbench_record::{Amount, BaselineUse, Error, RunLimits, Usd};
use sealbench_report::{Exit, SealedRun};

use super::play::{Play, check_spend_is_known};
use super::run::open_baseline;
use crate::failure::Failure;
use crate::filing::{Filing, FilingArgs, parse_name};
use crate::runs;

/// What the runs share. Each gets its name added to the label and the group, and a folder in `out`.
pub struct Series<'a> {
    pub cap: RunLimits,
    pub out: Option<&'a Path>,
    pub label: Option<&'a str>,
    pub filing: &'a FilingArgs,
}

pub struct Member {
    pub name: String,
    pub prepared: Prepared,
    pub baseline: Option<BaselineUse>,
    pub history: History,
}

/// The name of one member's label or group.
fn member_of(whole: &str, name: &str) -> String {
    format!("{whole}-{}", runs::file_name(name))
}

/// What an earlier series has for this member: by its folder, its label or its group.
pub fn part_of(earlier: &Path, name: &str) -> PathBuf {
    let run = earlier.join(runs::file_name(name));
    let file = run.with_added_extension("jsonl");
    let found = [file, run].into_iter().find(|place| place.is_file() || runs::is_run(place));
    found.unwrap_or_else(|| member_of(&earlier.to_string_lossy(), name).into())
}

impl Series<'_> {
    /// Whatever would refuse a later member is found before the first call. An interrupt leaves
    /// the rest unmade.
    pub async fn play(&self, members: Vec<Member>) -> Result<Vec<(String, SealedRun)>, Failure> {
        let mut due = Vec::<(String, Play, Option<PathBuf>)>::new();
        for member in members {
            let is_taken = |(name, ..): &(String, _, _)| {
                runs::file_name(name) == runs::file_name(&member.name)
            };
            if due.iter().any(is_taken) {
                return Err(Failure::input(
                    format!("two runs would be named `{}`", member.name),
                    "give each a name of its own",
                ));
            }
            due.push(self.ready(member)?);
        }

        let (mut made, mut spent, mut elapsed_ms) = (Vec::new(), Amount::ZERO, 0u64);
        let (count, is_capped) = (due.len(), self.cap.tokens.is_some() || self.cap.usd.is_some());
        for (name, mut play, out) in due {
            play.prepared.plan.shares_cap = is_capped && made.len() + 1 < count;
            check_spend_is_known(self.cap, spent, "run the rest by themselves")?;
            let limits = &mut play.prepared.plan.limits.run;
            *limits = limits.tighter(self.cap.less(spent, elapsed_ms));
            let (run, _) = play.begin(out.as_deref(), None).await?;
            let usage = run.report.usage;
            spent = spent.plus(Amount {
                tokens: usage.charged_tokens,
                usd: usage.charged_usd.and_then(Usd::from_dollars),
            });
            elapsed_ms = elapsed_ms.saturating_add(run.report.elapsed_ms);
            let is_interrupted = run.report.exit() == Exit::Interrupted;
            made.push((name, run));
            if is_interrupted {
                break;
            }
        }
        Ok(made)
    }

    fn ready(
        &self,
        Member { name, mut prepared, baseline, history }: Member,
    ) -> Result<(String, Play, Option<PathBuf>), Failure> {
        let out = self.out.map(|out| out.join(runs::file_name(&name)));
        if let Some(out) =
            out.as_ref().filter(|out| out.read_dir().is_ok_and(|mut all| all.next().is_some()))
        {
            return Err(Error::Occupied(out.clone()).into());
        }
        let group = self.filing.group.as_ref().map(|group| parse_name(&member_of(group, &name)));
        let group =
            group.transpose().map_err(|why| Failure::input(why, "give --group a shorter name"))?;
        let filing = Filing::new(&FilingArgs { group, ..self.filing.clone() });
        let opened = baseline.as_ref().map(open_baseline).transpose()?;
        (prepared.plan.label, prepared.plan.baseline) =
            (self.label.map(|label| member_of(label, &name)), baseline);
        Ok((name, Play::new(prepared, history.into(), opened, filing), out))
    }
}

pub fn exit_of(made: &[(String, SealedRun)]) -> Exit {
    made.iter().fold(Exit::Done, |exit, (_, run)| exit.and(run.report.exit()))
}
