use serde_json::json;

use crate::support::*;

#[test]
fn editing_one_prompt_pays_only_for_that_one_and_the_rest_is_marked() {
    let model = Mock::echo();
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nprice = { input = 1, output = 1 }"])
            .numbers(4)
            .against(&model);
    project.run("--label first").exits(0);
    project.write(
        "data.jsonl",
        project.read("data.jsonl").replace("\"input\":\"2\"", "\"input\":\"two\""),
    );
    let run =
        project.run("--reuse first --label second").exits(0).says("3 answers from another run");
    assert_eq!(model.prompts()[4..], ["two"]);

    let report = run.report();
    assert_eq!(
        [&report["reused_calls"], &report["usage"]["calls"], &report["usage"]["input_tokens"]],
        [3, 1, 10]
    );
    assert_eq!(report["usage"]["cost_usd"], 0.000015);
    assert_eq!(
        Vec::from_iter(run.scores().iter().map(|score| score["reused"] == 1)),
        [true, true, false, true]
    );
    project.sealbench("show second --item q0").says("reused from another run");
    project.sealbench("verify second").exits(0).says("3 answers from another run");
    project.sealbench("compare first second").says("3 answers reused");
    assert_eq!(report["digest"], project.run("").report()["digest"]);
}

#[test]
fn another_model_setting_or_server_is_asked_afresh() {
    let (model, other) = (Mock::echo(), Mock::echo());
    let subject =
        |more: &str| format!("[models.subject]\nmodel = 'm'\nbase_url = '{}'\n{more}", model.url());
    let project = Project::new(&[DATASET, QA, &subject("")]).numbers(1);
    project.run("--out first").exits(0);
    let moved = format!("--base-url {}", other.url());
    for (more, flags, reused) in [
        ("timeout = '9s'", "", 1),
        ("", "--model n", 0),
        ("", "--max-output-tokens 9", 0),
        ("", &moved, 0),
        ("temperature = 1", "", 0),
        ("version = '2'", "", 0),
        ("headers = { X-Variant = 'b' }", "", 0),
        ("extra_body = { top_k = 1 }", "", 0),
    ] {
        project.suite(&[DATASET, QA, &subject(more)]);
        assert_eq!(
            project.run(&format!("--reuse first {flags}")).exits(0).report()["reused_calls"],
            reused,
            "{more}{flags}"
        );
    }
}

#[test]
fn an_answer_serves_only_its_own_item_and_occurrence() {
    let model = Mock::new(|request| Reply::text(&request.number.to_string()));
    let project = Project::new(&[DATASET, PROBE, &probe_judge("pass")]).against(&model);
    let asking = |id: &str, count: u32| json!({"id": id, "do": "repeat", "count": count});
    project.write_lines("data.jsonl", [asking("a", 2)]);
    assert_eq!(project.run("--out first").outputs(), ["0 1"]);
    project.write_lines("data.jsonl", [asking("a", 3), asking("b", 2)]);
    assert_eq!(project.run("--reuse first --concurrency 1").outputs(), ["0 1 2", "3 4"]);
}

#[test]
fn reused_calls_take_nothing_from_the_cap_and_stay_marked_through_a_resume() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 80, 20));
    let project = Project::new(&[DATASET, QA]).numbers(6).against(&model);
    project.run("--out first --only q0,q1,q5 --max-output-tokens 20").exits(0);
    let capped = project
        .run("--out run --reuse first --concurrency 1 --max-tokens 150 --max-output-tokens 20");
    assert_eq!(capped.exits(3).report()["counts"]["passed"], 3);
    let report = project.sealbench("resume run --max-tokens 350").exits(0).report();
    assert_eq!((&report["reused_calls"], model.count()), (&json!(3), 6));
}

#[test]
fn a_damaged_run_is_not_reused() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    project.run("--out first").exits(0);
    project.write(
        "first/journal.jsonl",
        project.read("first/journal.jsonl").replace("\"text\":\"0\"", "\"text\":\"9\""),
    );
    project.run("--reuse first").exits(2).says("journal.jsonl was changed");
}

#[test]
fn what_a_killed_run_paid_for_can_be_reused() {
    let model = Mock::playing([Reply::text("0"), Reply::never(), Reply::text("1")]);
    let project = Project::new(&[DATASET, QA]).numbers(2).against(&model);
    let process = project.start_run("--out first --concurrency 1");
    wait_for("the second call", || (model.count() == 2).then_some(()));
    process.kill();
    project.run("--reuse first").exits(0).says("2 of 2 passed").says("1 answer from another run");
}

#[test]
fn a_run_goes_on_when_the_run_it_reuses_was_resumed_or_is_gone() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 80, 20));
    let project = Project::new(&[DATASET, QA, "[models.subject]\nmax_output_tokens = 20"])
        .numbers(4)
        .against(&model);
    project.run("--out first --max-tokens 150").exits(3);
    for run in ["second", "third"] {
        project.run(&format!("--out {run} --reuse first --max-tokens 1")).exits(3);
    }
    project.sealbench("resume first --max-tokens 999").exits(0);
    project.sealbench("resume second").exits(0).says("4 answers from another run");
    std::fs::remove_dir_all(project.path("first")).unwrap();
    project.sealbench("resume third --max-tokens 999").exits(0).says("asked afresh");
}

#[test]
fn a_reused_answer_counts_against_an_episode_at_today_s_price() {
    let model = Mock::echo();
    let suite = |input| {
        format!(
            "{PROBE}{}[limits.episode]\nusd = 0.001\n[[cases]]\ndo = 'talk'\ncount = 3\n[models.subject]\nmax_output_tokens = 5\nprice = {{ input = {input}, output = 1 }}",
            probe_judge("pass")
        )
    };
    let project = Project::new(&[&suite(99)]).against(&model);
    assert_eq!(project.run("--out first").column("stopped_by"), ["usd"]);
    project.suite(&[&suite(1)]);
    let reusing = project.run("--reuse first").report();
    assert_eq!(
        (&reusing["reused_calls"], &reusing["digest"]),
        (&json!(1), &project.run("").report()["digest"])
    );
}
