//! `sealbench plugin`, as far as it needs no toolchain.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_new_script_of_either_kind_passes_and_overwrites_nothing() {
    let project = Project::new(&[]);
    for (kind, language) in
        ["scenario", "judge"].into_iter().flat_map(|kind| [(kind, "python"), (kind, "js")])
    {
        let new = format!("plugin new {kind} {kind}-{language} --language {language}");
        project.sealbench(&new).exits(0).says(&format!("sealbench run {kind}-{language}"));
        project.sealbench(&format!("run {kind}-{language}")).exits(0).says("2 of 2 passed");
        project.sealbench(&new).exits(2).says("already exists, so nothing was written");
    }
    assert_has(&project.read("judge-js/sealbench.d.ts"), "declare module \"sealbench\"");
    assert_has(&project.read("judge-python/sealbench.pyi"), "class JudgedEpisode");
}

#[test]
fn a_new_crate_has_the_whole_sdk() {
    let project = Project::new(&[]);
    project
        .sealbench("plugin new judge it --language rust")
        .exits(0)
        .says("sealbench plugin build it");
    let (sdk, mut folders) =
        (repository().join("plugin-api"), vec!["wit".to_owned(), "rust/src".into()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(sdk.join(&folder)).unwrap().map(Result::unwrap) {
            let name = format!("{folder}/{}", entry.file_name().display());
            match fs::read_to_string(entry.path()) {
                Ok(text) => assert_eq!(project.read(&format!("it/sdk/{name}")), text),
                Err(_) => folders.push(name),
            }
        }
    }
    project.sealbench("plugin build it").exits(2).says("cannot run rustc").says("rustup.rs");
}

#[test]
fn inspect_shows_the_identity_that_a_run_pins_with_settings_and_grants() {
    let project = Project::new(&[]);
    project.sealbench("plugin new scenario it").exits(0);
    let shown = project
        .sealbench("plugin inspect it/scenario.py")
        .exits(0)
        .says("scenario 0.1.0: scenario, in Python");
    let shown = shown
        .says("model `subject`")
        .says("doubt  string, required")
        .says("What to say to the answer.");
    let plan: Value = serde_json::from_str(&project.sealbench("run it").file("plan.json")).unwrap();
    shown.says(plan["plugins"][0]["blake3"].as_str().unwrap());

    let builtin = project.sealbench("plugin inspect match --json").exits(0).json();
    assert_eq!(
        [&builtin["identity"], &builtin["kinds"]],
        [&plan["plugins"][1]["blake3"], &json!(["judge"])]
    );
    project.sealbench("plugin inspect match").says(r#""exact" or "contains""#);
    project.sealbench("plugin inspect mtach").exits(2).says("did you mean `match`?");
}

#[test]
fn a_built_script_is_one_file_that_needs_no_other() {
    let source = "from lib import WORD\nEND = open('end.txt').read()\ndef judge(episode):\n    return episode.output == WORD + END";
    let author = Project::new(&[])
        .file("src/j.py", source)
        .file("src/lib.py", "WORD = 'h'")
        .file("src/end.txt", "i");
    author
        .sealbench("plugin build src/j.py")
        .exits(2)
        .says("nothing was written")
        .says("goes in with --file");
    author.sealbench("plugin build src/j.py --out src/lib.py").exits(2).says("must end in .wasm");
    author.sealbench("plugin build src/end.txt").exits(2).says("is not a plugin's source");
    let built =
        author.sealbench("plugin build src/j.py --file end.txt").exits(0).says("wrote src/j.wasm");
    let bytes = fs::read(author.path("src/j.wasm")).unwrap();
    built.says(&format!("blake3 = \"{}\"", blake3::hash(&bytes)));

    let user = Project::judged_by("[[judges]]\nuse = 'far/j.wasm'").file("far/j.wasm", &bytes);
    user.run("--label it").exits(0);
    user.sealbench("verify it").exits(0);
    let mut changed = bytes;
    changed[1 << 20] ^= 1;
    user.file("far/j.wasm", changed).run("").exits(2).says("cannot load the judge `far/j.wasm`");
}
