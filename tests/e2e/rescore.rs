//! `sealbench rescore`.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::support::*;

const EVEN: &str = "[[judges]]\nuse = 'text'\nregex = '[02468]$'";

fn finished(count: u32, model: &Mock) -> (Project, Ran) {
    let project = Project::new(&[DATASET, QA]).numbers(count).against(model);
    let run = project.run("--out run").exits(0);
    (project, run)
}

fn asking_judge(url: &str) -> String {
    let model = format!("model = 'm'\nbase_url = '{url}'\nmax_output_tokens = 10");
    format!("{}models = ['judge']\n[models.judge]\n{model}", probe_judge("ask"))
}

#[test]
fn the_same_judges_give_the_same_digest_and_the_subject_is_never_called() {
    let model = Mock::echo();
    let (project, run) = finished(4, &model);
    let again = project.sealbench("rescore run --json").exits(0).json();

    assert_eq!((&again["digest"], model.count()), (&run.report()["digest"], 4));
    let seal = blake3::hash(project.read("run/SEAL").as_bytes()).to_string();
    assert_eq!(again["rescored"], json!({"seal": seal, "changed": {"count": 0, "items": []}}));
    assert_eq!([&again["usage"]["calls"], &again["reused_calls"]], [0, 0]);
}

#[test]
fn new_judges_make_a_new_run_that_lists_what_changed() {
    let model = Mock::echo();
    let (project, _) = finished(4, &model);
    project.write("even.toml", EVEN);
    let rescored =
        project.sealbench("rescore run --judges even.toml --out new --label even").exits(0);

    assert_eq!(rescored.column("outcome"), ["passed", "failed", "passed", "failed"]);
    assert_eq!(rescored.column("was"), ["", "passed", "", "passed"]);
    rescored.says("changed (2)").says("q3  passed to failed");
    project.sealbench("compare run even").exits(3).says("sealbench rescore");
    let back = project.sealbench("rescore even --judges suite.toml --only q1,q2").exits(0);
    assert_eq!(
        (back.column("id"), back.column("was")),
        (vec!["q1".into(), "q2".into()], vec!["failed".into(), String::new()])
    );
    assert_eq!(model.count(), 4);
}

#[test]
fn a_verdict_that_turns_is_listed_though_the_outcome_stands() {
    let project =
        Project::judged_by(&format!("{}name = 'a'\n{}", probe_judge("pass"), probe_judge("fail")));
    project.run("--out run").exits(1);
    project.write("suite.toml", project.read("suite.toml").replace("'pass'", "'abstain'"));
    project
        .sealbench("rescore run --judges suite.toml")
        .exits(1)
        .says("one  still failed; a: passed to abstained");
}

#[test]
fn a_suite_lends_each_case_its_own_judges() {
    let case = |id: &str, act: &str| {
        format!(
            "[[cases]]\nid = '{id}'\ninput = 'hi'\n{}",
            probe_judge(act).replace("[[", "[[cases.")
        )
    };
    let suite = |first| {
        ["[scenario]\nuse = 'qa'".into(), STUBBED.into(), case("a", first), case("b", "pass")]
            .join("\n")
    };
    let project = Project::new(&[&suite("fail")]).stub([json!({"reply": "hi"})]);
    project.run("--out run").exits(1);
    assert_eq!(project.sealbench("rescore run").exits(1).column("outcome"), ["failed", "passed"]);
    project.suite(&[&suite("measure")]);
    assert_eq!(
        project.sealbench("rescore run --judges suite.toml").column("outcome"),
        ["measured", "passed"]
    );
}

#[test]
fn models_come_only_from_the_auditor() {
    let (theirs, ours) = (Mock::playing([Reply::text("yes")]), Mock::playing([Reply::text("no")]));
    let project = Project::judged_by(&asking_judge(&theirs.url()));
    project.run("--out run").exits(0);

    project.sealbench("rescore run").exits(2).says("needs model `judge`, which you have not named");
    let flags = format!("rescore run --model m --base-url {}", ours.url());
    project.sealbench(&flags).exits(1).says("passed to failed");
    project
        .write("models.toml", format!("[models.judge]\nmodel = 'm'\nbase_url = '{}'", ours.url()));
    project.sealbench("rescore run --judges models.toml").exits(1);
    assert_eq!([theirs.count(), ours.count()], [1, 2]);

    project.write("self.toml", format!("{}models = ['subject']\n{STUBBED}", probe_judge("pass")));
    project
        .sealbench("rescore run --judges self.toml")
        .exits(2)
        .says("the subject is never called");
}

#[test]
fn it_stops_at_a_cap_and_resumes_without_paying_twice() {
    let (subject, judge) = (Mock::echo(), Mock::playing([Reply::costing("yes", 60, 5)]));
    let (project, _) = finished(10, &subject);
    project.write("ask.toml", asking_judge(&judge.url()));
    let stopped =
        project.sealbench("rescore run --judges ask.toml --max-tokens 300 --out new").exits(3);
    let (report, asked) =
        (stopped.says("sealbench resume new --max-tokens").report(), judge.count());
    assert!(asked > 0 && asked < 10 && report["usage"]["charged_tokens"].as_u64() <= Some(300));

    std::fs::rename(project.path("run"), project.path("moved")).unwrap();
    project.sealbench("resume new --max-tokens 9000").exits(2).says("--source");
    let resumed = project.sealbench("resume new --max-tokens 9000 --source moved").exits(0);
    assert_eq!([judge.count(), subject.count()], [10, 10]);
    let whole = project.sealbench("rescore moved --judges ask.toml").exits(0);
    assert_eq!(resumed.report()["digest"], whole.report()["digest"]);
}

#[test]
fn only_the_last_attempt_is_taken_and_what_has_no_play_keeps_no_result() {
    let fails = |request: &Request| {
        request.prompt() == "4" || (request.prompt() == "1" && request.number < 5)
    };
    let model = Mock::new(move |request| {
        if fails(request) { Reply::error(400, "no") } else { Reply::text(request.prompt()) }
    });
    let project = Project::new(&[DATASET, QA]).numbers(5).against(&model);
    project.run("--out run").exits(3);
    project.sealbench("resume run").exits(0);

    let rescored =
        project.sealbench("rescore run --out new").exits(0).says("1 episode came without one");
    assert_eq!(rescored.column("outcome"), ["passed", "passed", "passed", "passed", "errored"]);
    assert!(!rescored.stdout.contains("resume"), "{}", rescored.stdout);
    project.sealbench("verify run --report").says("errored attempts that were played again: 2");
}

#[test]
fn evidence_comes_from_the_record_and_never_from_the_app() {
    let app = App::new(|_| Json(json!({"stock": 3})).into_response());
    let judge = |path: &str, count: u32| {
        format!(
            "export const judge = (episode) => episode.get('shop', '{path}').body.stock === {count};"
        )
    };
    let tables = format!(
        "[[judges]]\nuse = 'stock.js'\napps = ['shop']\n[apps.shop]\nbase_url = '{}'\n[apps.shop.send]\npath = '/say'\njson = {{ text = '{{{{ message }}}}' }}\n[apps.shop.evidence]\nget = true",
        app.url
    );
    let project = Project::judged_by(&tables).file("stock.js", judge("/stock", 3));
    project.run("--out run").exits(0);

    project.sealbench("rescore run").exits(0);
    project.write("stock.js", judge("/stock", 4));
    project.write(
        "suite.toml",
        project.read("suite.toml").replace("apps = [", "name = 'other'\napps = ["),
    );
    project.sealbench("rescore run --judges suite.toml").exits(1);
    project.write("stock.js", judge("/orders", 3));
    project
        .sealbench("rescore run --judges suite.toml")
        .exits(3)
        .says("no record of `/orders` in app `shop`");
    assert_eq!(app.lines(), ["GET /stock"]);
}

#[test]
fn a_judge_can_send_the_images_that_the_run_keeps() {
    const DOT: &str = "data:image/png;base64,iVBORw0KGgo=";
    let model = Mock::playing([Reply::text("yes")]);
    let project = Project::new(&[DATASET, "images = ['picture']", QA]).against(&model);
    let project = project.rows([json!({"input": "?", "target": "yes", "picture": DOT})]);
    project.run("--out run").exits(0);
    project.write("look.js", "export const judge = (e) => e.chat('judge', [{ role: 'user', content: '?', images: [e.item.picture] }]).text === 'yes';");
    project.write("look.toml", "[[judges]]\nuse = 'look.js'\nmodels = ['judge']");
    project
        .sealbench(&format!("rescore run --judges look.toml --model m --base-url {}", model.url()))
        .exits(0);
    assert_has(&Value::to_string(&model.requests()[1].body), DOT);
}

#[test]
fn bad_input_is_refused_before_anything_is_made() {
    let model = Mock::echo();
    let (project, _) = finished(2, &model);
    project.write("slip.toml", "[[judges]]\nuse = 'text'\ncontains_all = ['{{ nothing }}']");
    project.write("key.toml", "[[judge]]\nuse = 'match'");
    for (args, said) in [
        ("run --judges absent.toml", "absent.toml"),
        ("run --judges slip.toml", "`nothing`"),
        ("run --judges key.toml", "did you mean `judges`"),
        ("run --only q9", "no item has the id or tag `q9`"),
        ("run --out run/inner", "inside the sealed run"),
    ] {
        project.sealbench(&format!("rescore {args}")).exits(2).says(said);
    }
    project.write("run/scores.jsonl", "");
    project.sealbench("rescore run").exits(2).says("scores.jsonl was changed");
    assert!(project.files_in("results").keys().eq(["ledger.jsonl"]));
    assert!(!project.path("run/inner").exists());
}
