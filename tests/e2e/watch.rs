use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

const SUITE: [&str; 3] = [
    DATASET,
    "[scenario]\nuse = 's.js'\n[[judges]]\nuse = 'j.js'",
    "[models.subject]\nmax_output_tokens = 10",
];

fn project(model: &Mock) -> Project {
    Project::new(&SUITE)
        .file("s.js", scenario(""))
        .file("j.js", "import { passed } from './rule.js'; export const judge = () => passed;")
        .file("rule.js", "export const passed = true;")
        .numbers(3)
        .against(model)
}

fn scenario(prefix: &str) -> String {
    format!("export const play = ({{ chat, item }}) => chat('subject', '{prefix}' + item.input);")
}

/// Does `save`, and returns what the watch says until it waits again.
fn after(watch: &Process, save: impl FnOnce()) -> String {
    let before = watch.stderr_so_far().len();
    save();
    said_since(watch, before)
}

fn said_since(watch: &Process, start: usize) -> String {
    wait_for("the watch", || {
        Some(watch.stderr_so_far().split_off(start)).filter(|said| said.ends_with("ends it\n\n"))
    })
}

fn report(project: &Project, said: &str) -> Value {
    let folder = said.lines().rev().find_map(|line| line.split(" into ").nth(1)).expect(said);
    project.sealbench(&format!("verify {folder}")).exits(0);
    serde_json::from_str(&project.read(&format!("{folder}/report.json"))).unwrap()
}

#[test]
fn a_watch_reruns_on_save_reuses_calls_and_outlives_slips() {
    let model = Mock::echo();
    let project = project(&model);
    let watch = project.start_run("--watch");
    let passed = |said: String| report(&project, &said)["counts"]["passed"].as_u64().unwrap();
    let save = |name: &str, text: &str| after(&watch, || project.save(name, text));
    assert_eq!((passed(said_since(&watch, 0)), model.count()), (3, 3));
    assert_eq!((passed(save("rule.js", "export const passed = false;")), model.count()), (0, 3));

    assert_has(&save("rule.js", "export { passed } from './new.js';"), "there is no such .js file");
    assert_eq!(passed(save("new.js", "export const passed = true;")), 3);
    assert_has(&save("suite.toml", "[["), "not valid TOML");
    assert_eq!((passed(save("suite.toml", &SUITE.join("\n"))), model.count()), (3, 3));

    assert_eq!((passed(save("s.js", &scenario("Say "))), model.count()), (3, 6));
    assert_eq!(
        (passed(save("s.js", &scenario(""))), model.count()),
        (3, 6),
        "an older run's answers are kept"
    );
    let longer = project.read("data.jsonl") + "{\"id\": \"new\", \"input\": \"9\"}";
    assert_eq!((passed(save("data.jsonl", &longer)), model.count()), (4, 7));
    watch.signal(Signal::INT);
    watch.finish().exits(130);
}

#[test]
fn one_cap_covers_the_whole_watch() {
    let model = Mock::new(|_| Reply::costing("hi", 10, 10));
    let project = project(&model);
    let watch = project.start_run("--watch --max-tokens 300");
    assert_eq!(report(&project, &said_since(&watch, 0))["status"], "complete");
    let edit =
        |prefix: &str| report(&project, &after(&watch, || project.save("s.js", &scenario(prefix))));
    let statuses = ["a", "b", "c", "d", "e", "f"].map(|prefix| edit(prefix)["status"].take());
    assert_eq!([&statuses[0], &statuses[5]], ["complete", "incomplete"]);
    assert!((8..=15).contains(&model.count()), "{} calls of 20 tokens", model.count());
    assert_eq!(edit("")["status"], "complete", "what is paid for needs no room");
}

#[test]
fn a_save_during_a_run_is_not_missed() {
    let (sender, receiver) = std::sync::mpsc::channel::<()>();
    let saved = std::sync::Mutex::new(receiver);
    let model = Mock::new(move |_| {
        let _ = saved.lock().unwrap().recv();
        Reply::text("hi")
    });
    let project = project(&model);
    let watch = project.start_run("--watch");
    wait_for("the run", || watch.stderr_so_far().contains("running").then_some(()));
    project.save("rule.js", "export const passed = false;");
    drop(sender);
    let said = wait_for("two runs", || {
        Some(watch.stderr_so_far()).filter(|said| said.matches("ends it").count() == 2)
    });
    assert_eq!(report(&project, &said)["counts"]["failed"], 3);
}
