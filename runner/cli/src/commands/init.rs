//! `sealbench init`.

use std::fs;
use std::io::Write;
use std::path::Path;

use sealbench_record::Error;
use sealbench_report::Exit;

use super::Done;
use crate::args::InitArgs;
use crate::failure::{Failure, printed};
use crate::screen::Text;
use crate::views::shell_word;

const FILES: [(&str, &str); 2] = [
    ("suite.toml", include_str!("../../../../fixtures/starter/suite.toml")),
    ("replies.jsonl", include_str!("../../../../fixtures/starter/replies.jsonl")),
];

pub fn init(args: &InitArgs) -> Done {
    let mut said =
        write_new(&args.dir, FILES.map(|(name, text)| (name.into(), text.into())).into())?;
    let suite = shell_word(&args.dir.join(FILES[0].0));
    printed(said.line(format!("run it offline with: sealbench run {suite}")).print())
        .map(|()| Exit::Done)
}

/// Writes all of these files or, if one exists, none. Returns what to say of it.
pub fn write_new(folder: &Path, files: Vec<(String, String)>) -> Result<Text, Failure> {
    let mut paths = files.iter().map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
        let message = format!("{} already exists, so nothing was written", taken.display());
        return Err(Failure::input(message, "name a new folder"));
    }
    let (mut said, mut last_top) = (Text::default(), "");
    for (name, text) in &files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::File::create_new(&path)?.write_all(text.as_bytes()))
            .map_err(Error::at(&path))?;
        let top = name.split_inclusive('/').next().unwrap_or(name);
        if std::mem::replace(&mut last_top, top) != top {
            said.line(format!("wrote {}", folder.join(top).display()));
        }
    }
    Ok(said)
}
