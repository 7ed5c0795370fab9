//! Finds the results that a name stands for: a run, a baseline file, a promoted baseline or a group.

use std::path::{Path, PathBuf};

use clap::Args;
use sealbench_record::{BaselineUse, Error, Pin, RunFolder, read_bounded, seal};
use sealbench_report::{BaselineFile, Pool, Shown};

use crate::failure::Failure;
use crate::filing::{self, Members};
use crate::runs;
use crate::screen::{DOUBT, Text};

#[derive(Args)]
pub struct LookupArgs {
    /// The ledger that has the groups and baselines [default: results/ledger.jsonl]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    /// The suite's name, where a group has runs of several
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Lookup<'a> {
    pub ledger: Option<&'a Path>,
    pub suite: Option<&'a str>,
}

pub enum Found {
    File(PathBuf),
    /// With the name that they go by, if they have one together.
    Runs(String, Vec<RunFolder>),
}

impl LookupArgs {
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup { ledger: self.ledger.as_deref(), suite: self.suite.as_deref() }
    }
}

impl Lookup<'_> {
    pub fn candidate(self, name: &Path) -> Result<Found, Failure> {
        self.find(name, |_| Ok(None), runs::find)
    }

    /// An empty name is the suite's default baseline.
    pub fn baseline(self, name: &Path) -> Result<Found, Failure> {
        let promoted =
            |name| self.suite.map_or(Ok(None), |suite| filing::promoted(self.ledger, name, suite));
        if name != "" {
            let by_label = |label: &Path| match runs::is_run(label) {
                true => Ok(RunFolder::at(label)),
                false => runs::find_baseline(label, filing::still_stands(self.ledger)?),
            };
            return self.find(name, |name| promoted(Some(name)), by_label);
        }
        let members = promoted(None)?.ok_or_else(|| {
            let message = format!("`{}` has no promoted baseline", self.suite.unwrap_or_default());
            Failure::input(message, "give --baseline a run, or make one with `sealbench promote`")
        })?;
        of_members("the promoted baseline", members)
    }

    fn find<'n>(
        self,
        name: &'n Path,
        promoted: impl FnOnce(&'n str) -> Result<Option<Members>, Failure>,
        by_label: impl FnOnce(&Path) -> Result<RunFolder, Failure>,
    ) -> Result<Found, Failure> {
        if name.is_file() {
            return Ok(Found::File(name.into()));
        }
        if let Some(word) = name.to_str().filter(|_| !runs::is_run(name)) {
            let members = promoted(word)?
                .map_or_else(|| filing::group(self.ledger, word, self.suite), |it| Ok(Some(it)))?;
            if let Some(members) = members {
                return of_members(word, members);
            }
        }
        Ok(Found::Runs(String::new(), vec![by_label(name)?]))
    }

    /// The runs of all of these names together.
    pub fn runs(self, names: &[PathBuf]) -> Result<(String, Vec<RunFolder>), Failure> {
        let (mut together, mut runs) = (String::new(), Vec::new());
        for name in names {
            let Found::Runs(name, more) = self.candidate(name)? else {
                return Err(Failure::input(
                    format!("{} is a file", name.display()),
                    "name runs, labels or a group",
                ));
            };
            together = if names.len() == 1 {
                name
            } else {
                Vec::from_iter(names.iter().map(|name| name.to_string_lossy())).join(" + ")
            };
            runs.extend(more);
        }
        Ok((together, runs))
    }
}

fn of_members(name: &str, Members { runs, left_out }: Members) -> Result<Found, Failure> {
    let mut text = Text::default();
    left_out.iter().for_each(|run| _ = text.put(DOUBT, "left out: ").line(run));
    text.print_to_stderr();
    if runs.is_empty() {
        return Err(Failure::input(
            format!("`{name}` has no run that can be pooled"),
            "`sealbench ledger list` shows its runs",
        ));
    }
    Ok(Found::Runs(name.into(), runs))
}

impl Found {
    pub fn open(&self, shown: Shown) -> Result<Pool, Failure> {
        match self {
            Self::File(path) if shown != Shown::Open => Err(Failure::input(
                format!("{} has no holdout: a baseline file never does", path.display()),
                "name a run or a group",
            )),
            Self::File(path) => Ok(BaselineFile::read(path)?.into_pool(path)?),
            Self::Runs(name, runs) => Ok(Pool::open(name, runs, shown)?),
        }
    }

    /// As a plan names it.
    pub fn pin(&self, family: u32) -> Result<BaselineUse, Error> {
        let mut pinned = BaselineUse { family, ..BaselineUse::default() };
        match self {
            Self::File(path) => {
                let blake3 = blake3::hash(
                    &read_bounded(path, BaselineFile::MAX_MB).map_err(Error::at(path))?,
                )
                .to_string();
                let path = std::path::absolute(path).map_err(Error::at(path))?;
                pinned.file = Some(Pin { path: path.to_string_lossy().into(), blake3 });
            }
            Self::Runs(name, runs) => {
                pinned.name = name.clone();
                pinned.runs = runs.iter().map(seal::refer_to_sealed).collect::<Result<_, _>>()?;
            }
        }
        Ok(pinned)
    }

    /// Where a plan says that it was.
    pub fn at(pinned: &BaselineUse) -> Self {
        match &pinned.file {
            Some(file) => Self::File(file.path.clone().into()),
            None => Self::Runs(
                pinned.name.clone(),
                pinned.runs.iter().map(|run| RunFolder::at(&run.path)).collect(),
            ),
        }
    }
}
