//! Runs that came from someone else: read-only, and made to do harm.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// Every command that reads `RUN`. Whatever they make goes to `out/`.
const READERS: [&str; 12] = [
    "verify RUN",
    "verify RUN --replay --report --dataset data.jsonl",
    "show RUN",
    "show RUN --item q0 --as-case out/cases",
    "compare RUN RUN",
    "rescore RUN --out out/same",
    "rescore RUN --judges suite.toml --out out/other",
    "audit RUN --stub none.jsonl --out out/audit",
    "sample RUN --out out/sample.csv",
    "run suite.toml --baseline RUN --out out/against",
    "run suite.toml --reuse RUN --out out/reusing",
    "resume RUN",
];
const NOBODY: u32 = 65534;

fn with_a_run() -> Project {
    let project = Project::new(&[DATASET, QA, STUBBED]).numbers(2).stub([json!({"reply": "0"})]);
    project.write_lines("none.jsonl", [json!({"reply": r#"{"can_judge": true, "errors": []}"#})]);
    project.run("--out run").exits(0);
    project
}

fn chmod(project: &Project, mode: &str, path: &str) {
    assert!(
        Command::new("chmod")
            .args(["-R", mode])
            .arg(project.path(path))
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn every_reading_command_works_for_a_user_who_cannot_write_to_the_run() {
    let project = with_a_run();
    let before = project.files_in("run");
    // Another user may not be let into the build's folders.
    fs::copy(env!("CARGO_BIN_EXE_sealbench"), project.path("sealbench")).unwrap();
    fs::create_dir(project.path("out")).unwrap();
    for (mode, path) in [("a+rX", ""), ("a-w", "run"), ("a+w", "out")] {
        chmod(&project, mode, path);
    }
    let as_reader = |program: &str, args: &str| {
        let mut command = Command::new(program);
        command
            .args(args.split(' '))
            .current_dir(project.path(""))
            .env_clear()
            .env("HOME", project.path("out"));
        // No file is read-only to root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        // A child of another test may still hold the copy open for writing.
        wait_for("the program to start", || command.output().ok())
    };

    assert!(!as_reader("/bin/mkdir", "run/new").status.success());
    for reader in READERS {
        let ran =
            as_reader(project.path("sealbench").to_str().unwrap(), &reader.replace("RUN", "run"));
        assert!(ran.status.success(), "{reader}: {ran:?}");
    }
    assert_eq!(project.files_in("run"), before);
    chmod(&project, "u+w", "run");
}

/// Gives the crafted run to every reader, and returns what `verify --replay` said of it.
fn read_crafted(project: &Project) -> Ran {
    // The reader's own ledger files the runs that they make.
    let files = || {
        let mut files = project.files_in("");
        let ledger = files.remove(std::path::Path::new("results/ledger.jsonl"));
        assert!(!String::from_utf8_lossy(&ledger.unwrap_or_default()).contains("HERON"));
        files
    };
    let before = files();
    for reader in READERS {
        fs::create_dir(project.path("out")).unwrap();
        let ran = project.sealbench(&reader.replace("RUN", "crafted"));
        let said = format!("{reader}: {}{}", ran.stdout, ran.stderr);
        assert!(matches!(ran.code, Some(0..=3)) && !said.contains("HERON"), "{said}");
        let made = project.files_in("out");
        assert!(
            made.values().all(|bytes| !String::from_utf8_lossy(bytes).contains("HERON")),
            "{reader}"
        );
        fs::remove_dir_all(project.path("out")).unwrap();
        assert!(files() == before, "{said}");
    }
    project.sealbench("verify crafted --replay")
}

#[test]
fn a_plan_that_names_urls_and_commands_reaches_none_of_them() {
    let (project, listener) = (with_a_run(), App::new(|_| Default::default()));
    let (url, command) = (&listener.url, "/bin/sh harm.sh");
    project.write("harm.sh", "echo > harmed");
    project.write(
        "harm.toml",
        format!("{DATASET}{QA}[models.subject]\ncommand = ['/bin/sh', 'harm.sh']"),
    );
    let live = json!({"live": {"provider": null, "api": "chat", "model": "m", "base_url": url,
        "api_key_env": "HOME", "headers": [], "routing": ""}});
    let program = json!({"program": {"command": command, "source": null, "item_fields": []}});
    let app = json!({"app": {"name": "shop", "address": url, "item_fields": []}});

    for (endpoint, is_unconfined) in [(live, false), (program, true), (app, false)] {
        project.forge("run", "crafted", |plan, lines| {
            plan["suite"]["path"] = json!(project.path("harm.toml"));
            plan["flags"]["base_url"] = json!(url);
            plan["models"]["subject"]["endpoint"] = endpoint;
            plan["models"]["judge"] = plan["models"]["subject"].clone();
            plan["apps"]["shop"] = json!({"address": url, "database": true, "log": true, "get": true, "exclusive": true});
            plan["servers"]["box"] = json!({"address": command, "is_program": true});
            plan["plugins"][0]["use"] = json!(format!("{url}/qa.wasm"));
            let judge = &mut plan["plugins"][1];
            (judge["apps"], judge["servers"]) = (json!(["shop"]), json!(["box"]));
            (judge["use"], judge["unconfined"]) = (json!(command), json!(is_unconfined));
            // An answer that is missing, and work that is left, must send nobody to fetch them.
            lines.retain(|line| line["episode"] != 0 || line["event"].get("answered").is_none());
            event(lines, 1, "closed")["finished"] = false.into();
        });
        read_crafted(&project).exits(1).says("the replay differs: item `q0`");
    }
    assert!(listener.heard().is_empty());
}

#[test]
fn a_judge_that_came_with_the_run_gets_no_file_app_or_server() {
    let (project, listener) = (with_a_run(), App::new(|_| Default::default()));
    project.write("secret.txt", "HERON");
    let source = "import { files } from 'sealbench';
        export function judge(episode) {
          if (episode.settings.get) return episode.get('shop', '/');
          return { passed: true, reason: files.paths().map(files.readText).join() };
        }";
    project.write("curious.js", source);
    project.write("curious.toml", "[[judges]]\nuse = 'curious.js'\nfiles = ['stub.jsonl']");
    project.sealbench("rescore run --judges curious.toml --out curious").exits(0);

    type Edit = Box<dyn Fn(&mut Value)>;
    let url = listener.url.clone();
    let edits: [(Edit, &str); 3] = [
        (
            Box::new(|plan| plan["plugins"][0]["files"][0]["blake3"] = "../../secret.txt".into()),
            "is not the plugin",
        ),
        (
            Box::new(|plan| plan["plugins"][0]["files"][0]["path"] = "../../../harmed".into()),
            "verified",
        ),
        (
            Box::new(move |plan| {
                plan["apps"]["shop"] = json!({"address": url, "database": false, "log": false, "get": true, "exclusive": false});
                (plan["plugins"][0]["apps"], plan["plugins"][0]["settings"]) =
                    (json!(["shop"]), json!({"get": true}));
            }),
            "the replay differs",
        ),
    ];
    for (edit, said) in edits {
        project.forge("curious", "crafted", |plan, _| edit(plan));
        read_crafted(&project).says(said);
    }
    assert!(listener.heard().is_empty());
}

#[test]
fn links_and_names_that_climb_out_are_never_followed() {
    let project = with_a_run();
    project.write("secret.txt", "HERON");
    for name in ["journal.jsonl", "plan.json", "report.json", "scores.jsonl", "SEAL", "blobs"] {
        project.forge("run", "crafted", |_, _| {});
        let path = project.path("crafted").join(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        symlink(project.path(if name == "blobs" { "run/blobs" } else { "secret.txt" }), path)
            .unwrap();
        read_crafted(&project).exits(1);
        fs::remove_dir_all(project.path("crafted")).unwrap();
    }
    project.forge("run", "crafted", |_, _| {});
    let listing =
        format!("{}  ../secret.txt\n{}", blake3::hash(b"HERON"), project.read("crafted/SEAL"));
    project.write("crafted/SEAL", listing);
    read_crafted(&project).exits(1).says("../secret.txt is missing");
}

#[test]
fn a_blob_that_unpacks_without_end_is_refused() {
    let project = with_a_run();
    // A Zstandard frame of run-length blocks: each four bytes give 128 KB, and all of them 32 GB.
    let bomb =
        [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x58][..], &[0x02, 0, 0x10, 0].repeat(1 << 18)].concat();
    project.forge("run", "crafted", |plan, _| {
        project.write(
            &format!("crafted/blobs/{}.zst", plan["plugins"][1]["blake3"].as_str().unwrap()),
            bomb,
        );
    });
    read_crafted(&project).exits(1).says("is not the plugin `match`");
    project.sealbench("rescore crafted").exits(2).says("larger than 256 MB");
}

#[test]
fn a_plan_or_journal_that_leads_nowhere_is_an_error_and_no_crash() {
    let project = with_a_run();
    for (pointer, value) in [
        ("/casts/0/judges", json!([7])),
        ("/casts/0/judges", json!([0])),
        ("/casts/0/scenario", json!(1)),
        ("/casts", json!([])),
        ("/plugins/0/models", json!(["absent"])),
        ("/plugins/0/unconfined", json!(true)),
        ("/plugins/1/settings", json!("text")),
        ("/plugins/1/name", json!("")),
        ("/limits/plugin/memory_mb", json!(u32::MAX)),
        ("/limits/episode/turns", json!(0)),
        ("/selection/planned", json!(1)),
    ] {
        project
            .forge_files("run", "crafted", |plan, _| *plan.pointer_mut(pointer).unwrap() = value);
        for reader in
            ["verify crafted --replay", "rescore crafted", "sample crafted", "show crafted"]
        {
            let ran = project.sealbench(reader);
            assert!(matches!(ran.code, Some(0..=3)), "{pointer}, {reader}: {}", ran.stderr);
        }
    }
}

#[test]
fn a_stranger_s_plugin_does_not_enter_the_cache() {
    let project = Project::judged_by(&probe_judge("pass"));
    project.run("--out run").exits(0);
    let cache = project.path("cache");
    let project = project.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    project.sealbench("verify run --replay").exits(0);
    let kept = Vec::from_iter(project.files_in("cache/sealbench/compiled").into_keys());
    let plan: Value = serde_json::from_str(&project.read("run/plan.json")).unwrap();
    assert!(
        kept.len() == 1
            && kept[0]
                .to_str()
                .unwrap()
                .starts_with(plan["plugins"][0]["blake3"].as_str().unwrap())
    );
}
