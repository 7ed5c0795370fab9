//! `sealbench init`.

use std::fs;
use std::io::Write;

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
    let files = FILES.map(|(name, text)| (args.dir.join(name), text));
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let message = format!("{} already exists, so nothing was written", taken.display());
        return Err(Failure::input(message, "name a new folder: sealbench init DIR"));
    }
    fs::create_dir_all(&args.dir).map_err(Error::at(&args.dir))?;
    let mut said = Text::default();
    for (path, text) in &files {
        fs::File::create_new(path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(Error::at(path))?;
        said.line(format!("wrote {}", path.display()));
    }
    let suite = shell_word(&files[0].0);
    printed(said.line(format!("run it offline with: sealbench run {suite}")).print())
        .map(|()| Exit::Done)
}
