//! Where runs land, and how a label finds one.

use std::fs;
use std::path::Path;

use sealbench_record::seal::SEAL;
use sealbench_record::{Error, JOURNAL, Journal, PLAN, Plan, REPORT, RunEvent, RunFolder, now_ms};
use sealbench_report::Report;

use crate::failure::Failure;
use crate::owner;

const RESULTS: &str = "results";
/// A file in `results/` that holds the path of a labelled run which lies elsewhere.
const POINTER: &str = "path";
const NAME_CHARS: usize = 60;

/// A text as it can stand in a file's name.
pub fn file_name(text: &str) -> String {
    let safe = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    text.chars().take(NAME_CHARS).map(safe).collect()
}

/// Makes a new run's folder, has `keep` put its blobs there, and opens its journal.
pub fn begin(
    out: Option<&Path>,
    plan: &Plan,
    keep: impl FnOnce(&RunFolder) -> Result<(), Error>,
) -> Result<(RunFolder, Journal), Failure> {
    let (folder, journal) = create(out, plan)?;
    let plan = RunFolder::json_text(plan);
    let hash = blake3::hash(plan.as_bytes());
    keep(&folder)?;
    let owner = owner::mark(hash);
    journal.note(&RunEvent::Opened { at_ms: now_ms(), plan: hash.to_string(), owner })?;
    // Last, so that any folder with a plan can be resumed.
    journal.sync().and_then(|()| folder.write(PLAN, plan.as_bytes()))?;
    Ok((folder, journal))
}

fn create(out: Option<&Path>, plan: &Plan) -> Result<(RunFolder, Journal), Failure> {
    let name = file_name(plan.label.as_ref().unwrap_or(&plan.name));
    let stem = format!("{}-{name}", stamp(&plan.created));
    let results = Path::new(RESULTS);

    check_outside_runs(out.unwrap_or(results))?;
    let Some(out) = out else {
        let numbered = (2u32..).map(|number| format!("{stem}-{number}"));
        let mut tries = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .map(|name| RunFolder::create(&results.join(name)));
        let created = tries.find(|created| !matches!(created, Err(Error::Occupied(_))));
        return Ok(created.expect("there are more numbers than folders")?);
    };
    let is_filed = plan.label.is_some() && out.parent() != Some(results);
    if is_filed {
        check_outside_runs(results)?;
    }
    let created = RunFolder::create(out)?;
    if is_filed {
        let pointer = results.join(format!("{stem}-{}.{POINTER}", std::process::id()));
        let written = fs::create_dir_all(results).and_then(|()| {
            fs::write(&pointer, std::path::absolute(out)?.as_os_str().as_encoded_bytes())
        });
        if let Err(error) = written {
            let _ = fs::remove_file(created.0.file(JOURNAL));
            return Err(Failure::input(
                format!("cannot file the label in {}: {error}", pointer.display()),
                "run from a folder that you can write to, or leave out --label",
            ));
        }
    }
    Ok(created)
}

/// Anything that is written inside a sealed run breaks its seal.
pub fn check_outside_runs(target: &Path) -> Result<(), Failure> {
    let target = std::path::absolute(target).map_err(Error::at(target))?;
    let nearest =
        target.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
    let is_sealed =
        |folder: &&Path| [SEAL, PLAN, JOURNAL].iter().all(|file| folder.join(file).exists());
    // A run's own folder is refused later, as one that is not empty.
    let around = nearest.ancestors().skip(usize::from(target.exists())).find(is_sealed);
    around.map_or(Ok(()), |run| {
        let message = format!("that would write inside the sealed run {}", run.display());
        Err(Failure::input(message, "name another place with --out, or work from another folder"))
    })
}

/// A path, or else the latest run with this label.
pub fn find(run: &Path) -> Result<RunFolder, Failure> {
    find_where(run, "", |_| true)
}

/// A path, or else the latest run with this label that exited 0 and still stands.
pub fn find_baseline(
    run: &Path,
    stands: impl Fn(&RunFolder) -> bool,
) -> Result<RunFolder, Failure> {
    find_where(run, " and exited 0", |folder| {
        folder.file(SEAL).exists()
            && stands(folder)
            && folder.read_json::<Report>(REPORT).is_ok_and(|report| report.exit_code == 0)
    })
}

pub fn is_run(path: &Path) -> bool {
    [SEAL, PLAN, JOURNAL].iter().any(|file| path.join(file).symlink_metadata().is_ok())
}

fn find_where(
    run: &Path,
    wanted: &str,
    fits: impl Fn(&RunFolder) -> bool,
) -> Result<RunFolder, Failure> {
    // A label is often also the name of the suite's folder.
    if is_run(run) {
        return Ok(RunFolder::at(run));
    }
    // The report and the folder's name are asked too, so that a run whose plan was damaged is
    // still found, and an older one does not pass for it.
    let mut labelled = Vec::new();
    for (name, folder) in filed_runs() {
        let plan = folder.plan().ok();
        let is_it = |label: &Option<String>| {
            label.as_ref().is_some_and(|label| run.as_os_str() == &**label)
        };
        if plan.as_ref().is_some_and(|plan| is_it(&plan.label))
            || folder.read_json::<Report>(REPORT).is_ok_and(|report| is_it(&report.label))
        {
            let second: String = name.chars().take("YYYYMMDD-HHMMSS".len()).collect();
            let created = plan.map_or("last".into(), |plan| plan.created);
            let is_dated = second.chars().filter(char::is_ascii_digit).count() == 14;
            labelled.push(((if is_dated { second } else { stamp(&created) }, created), folder));
        }
    }
    labelled.sort_by(|(a, _), (b, _)| b.cmp(a));
    labelled.into_iter().map(|(_, folder)| folder).find(fits).ok_or_else(|| {
        Failure::input(
            format!("`{}` is not a run's folder, and no run has that label{wanted}, nor any group that name", run.display()),
            "give the folder's path, or a label that was set with `run --label` from this folder",
        )
    })
}

/// Each with its name in `results/`.
fn filed_runs() -> impl Iterator<Item = (String, RunFolder)> {
    fs::read_dir(RESULTS).into_iter().flatten().flatten().filter_map(|entry| {
        let mut path = entry.path();
        if path.extension().is_some_and(|found| found == POINTER) && path.is_file() {
            path = fs::read_to_string(path).ok()?.into();
        }
        Some((entry.file_name().to_string_lossy().into(), RunFolder::at(path)))
    })
}

/// `20270102-030405` for a plan's time of creation.
fn stamp(created: &str) -> String {
    let kept = created.chars().filter(|c| c.is_ascii_digit() || *c == 'T');
    String::from_iter(kept.take("YYYYMMDDTHHMMSS".len())).replace('T', "-")
}
