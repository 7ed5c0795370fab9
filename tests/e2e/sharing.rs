//! Plugins from a URL, and plugins made for another host.

use std::fs;

use crate::support::*;

const JUDGE: &str = "export const judge = ({ output }) => output === 'hi';";

fn using(url: &str, pin: &str) -> Project {
    let project = Project::judged_by(&format!("[[judges]]\nuse = '{url}'\n{pin}"));
    let cache = project.path("cache");
    // Downloads are this test's own, and compiled code is everyone's.
    let compiled = Project::home().join(".cache/sealbench/compiled");
    fs::create_dir_all(cache.join("sealbench")).and(fs::create_dir_all(&compiled)).unwrap();
    std::os::unix::fs::symlink(compiled, cache.join("sealbench/compiled")).unwrap();
    project.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

fn pin(bytes: impl AsRef<[u8]>) -> String {
    format!("blake3 = '{}'", blake3::hash(bytes.as_ref()))
}

#[test]
fn a_pinned_url_is_fetched_once_and_then_works_offline() {
    let component = fs::read(repository().join("tests/plugins/probe-judge.wasm")).unwrap();
    for (name, bytes, keys) in [("j.js", JUDGE.into(), ""), ("j.wasm", component, "act = 'pass'")] {
        let server = FileServer::of(bytes.clone());
        let project = using(
            &format!("{}/{name}?token=a.planted", server.url),
            &format!("{}\n{keys}", pin(&bytes)),
        );
        let run = project.run("").exits(0);
        assert_eq!(run.scores()[0]["checks"]["j"], true);
        assert!(
            ![run.file("plan.json"), run.file("journal.jsonl"), run.stdout]
                .concat()
                .contains("planted")
        );

        let copy = format!("cache/sealbench/downloads/{}", blake3::hash(&bytes));
        project.write(&copy, "changed");
        project.run("").exits(0);
        assert_eq!(server.stop(), 2, "a copy that was changed is fetched again");
        project.run("").exits(0);
        fs::remove_file(project.path(&copy)).unwrap();
        assert!(!project.run("").exits(2).says("it cannot be fetched").stderr.contains("planted"));
    }
}

#[test]
fn a_wrong_or_missing_pin_is_refused() {
    let server = FileServer::of(JUDGE.into());
    let url = format!("{}/j.js", server.url);
    let project = using(&url, &pin("another"));
    project
        .run("")
        .exits(2)
        .says(&format!("its hash is {}, not the pinned", blake3::hash(JUDGE.as_bytes())));
    assert!(
        !project.path("cache/sealbench/downloads").exists() && !project.path("results").exists()
    );
    using(&url, "").run("").exits(2).says("a URL needs a `blake3` pin");
    using(&url, "blake3 = 'abc'").run("").exits(2).says("not 64 hexadecimal digits");
    using(&format!("{}/absent/j.js", server.url), &pin(JUDGE)).run("").exits(2).says("404");
    project
        .sealbench(&format!("plugin inspect {url}"))
        .exits(0)
        .says(&pin(JUDGE).replace('\'', "\""));
    assert_eq!(server.stop(), 3, "nothing is fetched for a suite without a pin");

    Project::judging("j.js", &pin(JUDGE), JUDGE).run("").exits(0);
    Project::judging("j.js", &pin("another"), JUDGE).run("").exits(2).says("not the pinned");
    let importing = format!("import './a.js'; {JUDGE}");
    Project::judging("j.js", &pin(&importing), &importing)
        .file("a.js", "")
        .run("")
        .exits(2)
        .says("would not cover");
}

#[test]
fn a_plugin_for_another_api_or_with_an_import_that_cannot_be_granted_is_refused_by_name() {
    let original = fs::read(repository().join("tests/plugins/probe-judge.wasm")).unwrap();
    for (from, to, said) in [
        (
            "@0.1.0",
            "@0.2.0",
            "it is for version 0.2.0 of the plugin API, and this sealbench has 0.1.0",
        ),
        (
            "plugin/model@",
            "plugin/shell@",
            "it needs `sealbench:plugin/shell`, which a suite cannot grant",
        ),
    ] {
        let changed = regex::bytes::Regex::new(from).unwrap().replace_all(&original, to.as_bytes());
        let project =
            Project::judged_by("[[judges]]\nuse = 'other.wasm'").file("other.wasm", changed);
        project.run("").exits(2).says("cannot load the judge `other.wasm`").says(said);
    }
}
