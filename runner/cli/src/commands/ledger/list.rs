//! `ledger list`.

use sealbench_ledger::{Chain, Event, FORMAT, Ledger, Row, Run, State, is_same_author};
use sealbench_record::RunFolder;
use sealbench_report::Exit;
use serde::Serialize;
use serde_json::json;

use crate::commands::Done;
use crate::failure::printed;
use crate::filing::access::LedgerArgs;
use crate::filing::warn;
use crate::screen::{self, FAINT, PLAIN, Text};
use crate::views::counted;

const STANDINGS: [&str; 5] = ["complete", "incomplete", "invalid", "invalidated", "unfinished"];
/// One long name must not pad every other line.
const WIDEST_COLUMN: usize = 40;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only runs of this suite
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
    /// Only runs in this group or cohort
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Only runs with this label
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Only runs that this author started or resumed
    #[arg(long, value_name = "NAME")]
    author: Option<String>,
    /// Only runs that stand so
    #[arg(long, value_parser = STANDINGS)]
    status: Option<String>,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// List regroupings, invalidations, cohorts and promotions in place of runs
    #[arg(long, conflicts_with_all = ["suite", "group", "label", "author", "status"])]
    decisions: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

#[derive(Serialize)]
pub struct Listed<'a> {
    id: &'a str,
    started: &'a str,
    status: &'static str,
    suite: &'a str,
    subject: &'a str,
    group: Option<&'a str>,
    label: Option<&'a str>,
    authors: &'a [String],
    path: String,
    resumes: u32,
    score: Option<f64>,
    seal: Option<&'a str>,
    exit_code: Option<u8>,
    /// Why it is not pooled.
    left_out: Option<String>,
}

pub fn list(args: &ListArgs) -> Done {
    let ledger = args.ledger.existing()?;
    let chain = ledger.read()?;
    printed(if args.decisions { decisions(args, &chain) } else { runs(args, &ledger, &chain) })?;
    let Some((line, damage)) = chain.damage.first() else { return Ok(Exit::Done) };
    warn(&format!("the ledger is damaged, so this list may be wrong: line {line} {damage}"));
    Ok(Exit::Failed)
}

impl ListArgs {
    fn wants(&self, run: &Run) -> bool {
        let is = |wanted: &Option<String>, found| wanted.is_none() || wanted.as_deref() == found;
        let is_by = |author: &String| run.authors.iter().any(|it| is_same_author(it, author));
        is(&self.suite, Some(&*run.filed.suite))
            && is(&self.group, run.filed.group.as_deref())
            && is(&self.label, run.filed.label.as_deref())
            && is(&self.status, Some(run.standing()))
            && self.author.as_ref().is_none_or(is_by)
    }

    fn latest<T>(&self, all: impl Iterator<Item = T>) -> Vec<T> {
        let mut all = Vec::from_iter(all);
        all.split_off(self.last.map_or(0, |last| all.len().saturating_sub(last)))
    }
}

fn runs(args: &ListArgs, ledger: &Ledger, chain: &Chain) -> std::io::Result<()> {
    let state = State::of(chain);
    let listed = listed(ledger, &state, args.latest(state.runs.iter().filter(|it| args.wants(it))));
    if args.json {
        let document = json!({"format": FORMAT, "head": chain.head, "runs": listed});
        return screen::print_json(&RunFolder::json_text(&document));
    }
    table(&mut Text::default(), &listed).line(counted(listed.len() as u64, "run")).print()
}

pub fn listed<'a>(ledger: &Ledger, state: &State, runs: Vec<&'a Run>) -> Vec<Listed<'a>> {
    let locate = ledger.locator();
    let one = |run: &'a Run| {
        let (ended, path) = (run.ended.as_ref(), locate(&run.filed.path));
        Listed {
            id: run.id(),
            started: &run.at,
            status: run.standing(),
            suite: &run.filed.suite,
            subject: &run.filed.subject,
            group: run.filed.group.as_deref(),
            label: run.filed.label.as_deref(),
            authors: &run.authors,
            path: path.to_string_lossy().into(),
            resumes: run.resumes,
            score: ended.and_then(|ended| ended.score),
            seal: ended.map(|ended| &*ended.seal),
            exit_code: ended.map(|ended| ended.exit_code),
            left_out: state.flaw_of(run),
        }
    };
    runs.into_iter().map(one).collect()
}

pub fn table<'a>(text: &'a mut Text, runs: &[Listed]) -> &'a mut Text {
    let header = ["id", "started", "status", "score", "suite", "subject", "group", "author"];
    let cells = |run: &Listed| {
        [
            format!("{:.12}", run.id),
            run.started.into(),
            format!("{}{}", run.status, if run.resumes > 0 { ", resumed" } else { "" }),
            run.score.map_or("-".into(), |score| format!("{:.1}%", score * 100.0)),
            run.suite.into(),
            run.subject.into(),
            run.group.unwrap_or("-").into(),
            run.authors.join(","),
        ]
    };
    let (rows, mut widths) = (Vec::from_iter(runs.iter().map(cells)), header.map(str::len));
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(cell.chars().count().min(WIDEST_COLUMN));
    }
    let padded = |row: &[String]| {
        String::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")))
    };
    if !runs.is_empty() {
        text.put(FAINT, padded(&header.map(String::from)) + "folder").line("");
    }
    for (row, run) in rows.iter().zip(runs) {
        text.put(PLAIN, padded(row)).line(&run.path);
        // Any other status is the reason itself.
        let needs_reason = matches!(run.status, "complete" | "invalidated");
        if let Some(why) = run.left_out.as_ref().filter(|_| needs_reason) {
            text.put(FAINT, "  not pooled: ").line(why);
        }
    }
    text
}

fn decisions(args: &ListArgs, chain: &Chain) -> std::io::Result<()> {
    let rows = args.latest(chain.rows.iter().filter_map(|(row, _)| Some((row, in_words(row)?))));
    if args.json {
        let rows = Vec::from_iter(rows.iter().map(|(row, _)| row));
        let document = json!({"format": FORMAT, "head": chain.head, "decisions": rows});
        return screen::print_json(&RunFolder::json_text(&document));
    }
    let mut text = Text::default();
    for (row, words) in &rows {
        text.put(FAINT, &row.at).line(format!("  {}  {words}", row.author));
    }
    text.line(counted(rows.len() as u64, "decision")).print()
}

fn in_words(row: &Row) -> Option<String> {
    Some(match &row.event {
        Event::Started(_) | Event::Ended(_) => return None,
        Event::Regrouped { run, group, reason } => {
            let group = group.as_ref().map_or("no group".into(), |group| format!("`{group}`"));
            format!("moved run {run:.12} to {group}: {reason}")
        }
        Event::Invalidated { run, reason } => format!("invalidated run {run:.12}: {reason}"),
        Event::Declared(cohort) => format!("declared the cohort `{}`", cohort.declared.name),
        Event::Challenged(it) => format!("read the holdout of {} for `{}`", it.suite, it.group),
        Event::Decided(it) => {
            let ruling = it.ruling.name();
            format!(
                "{ruling}: `{}` as baseline `{}` of {}: {}",
                it.group, it.name, it.suite, it.reason
            )
        }
    })
}
