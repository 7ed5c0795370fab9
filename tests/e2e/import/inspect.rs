use serde_json::{Value, json};

use super::archive::{Member, archive};
use super::texts;
use crate::support::*;

fn header(status: &str, ids: u32, epochs: u32) -> Value {
    json!({"version": 2, "status": status, "plan": {}, "eval": {
        "task": "sums", "model": "mockllm/model", "config": {"epochs": epochs},
        "dataset": {"sample_ids": Vec::from_iter(1..=ids)}, "scorers": [{"name": "match"}]}})
}

fn sample(id: u32, epoch: u32, value: Value) -> Value {
    let reply = json!({"id": "r", "role": "assistant", "content": "attachment://a1"});
    json!({"id": id, "epoch": epoch, "input": "1+1?", "target": "2", "metadata": {"level": id},
        "messages": [{"id": "q", "role": "user", "content": "1+1?"}, reply],
        "scores": {"length": {"value": {"short": 0}}, "match": {"value": value, "explanation": "compared"}},
        "events": [{"event": "model", "output": {"choices": [{"message": reply}], "time": 0.25,
            "usage": {"input_tokens": 9, "output_tokens": 1}}}],
        "attachments": {"a1": "It is 2."}})
}

/// As Python writes it.
fn text_of(value: &Value) -> String {
    value.to_string().replace("\"NaN\"", "NaN")
}

fn member(sample: &Value) -> Member {
    let name = format!("samples/{}_epoch_{}.json", sample["id"], sample["epoch"]);
    Member::zstd(&name, text_of(sample))
}

fn import(members: &[Member]) -> Ran {
    let project = Project::new(&[]).file("log.eval", archive(members));
    let ran = project.sealbench("import log.eval");
    assert_eq!(project.path("results").exists(), ran.code != Some(2));
    ran
}

#[test]
fn both_formats_give_the_same_run_with_scores_epochs_errors_and_usage() {
    let mut broken = sample(3, 2, "I".into());
    broken["error"] = json!({"message": "RuntimeError('no sandbox')"});
    let values = [(1, 1, "C"), (2, 1, "I"), (3, 1, "P"), (1, 2, "C"), (2, 2, "NaN")];
    let mut samples = Vec::from(values.map(|(id, epoch, value)| sample(id, epoch, value.into())));
    samples.push(broken);
    let mut document = header("success", 3, 2);
    let mut members =
        vec![member(&sample(1, 1, "I".into())), Member::zstd("header.json", &document)];
    members.extend(samples.iter().rev().map(member));
    document["samples"] = samples.into();
    let project =
        Project::new(&[]).file("log.eval", archive(&members)).file("log.json", text_of(&document));

    let run = project.sealbench("import log.eval --out a").exits(0).says("`match` decides");
    assert_eq!(
        run.column("outcome"),
        ["passed", "failed", "failed", "passed", "abstained", "errored"]
    );
    assert_eq!((&run.scores()[3]["id"], &run.scores()[3]["replicate"]), (&"1".into(), &2.into()));
    assert_eq!(run.report()["metrics"]["match/score"], 0.625);
    assert_eq!(texts(&run)[..2], ["1+1?", "It is 2."]);
    let (item, answer) = (&run.events("opened")[0]["item"], &run.events("recalled")[0]["answer"]);
    assert_eq!(json!([item["target"], item["fields"]["metadata"]]), json!(["2", {"level": 1}]));
    assert_eq!(json!([answer["usage"]["input"], answer["ms"]]), json!([9, 250]));
    project.sealbench("verify a").exits(0);
    project.sealbench("show a --failed").exits(0).says("no sandbox");

    let same = project.sealbench("import log.json").exits(0);
    assert_eq!(same.report()["digest"], run.report()["digest"]);
    let other = project.sealbench("import log.json --score length.short").exits(0);
    assert_eq!(other.report()["counts"]["failed"], 5);
    project.sealbench("import log.json --score mach").exits(2).says("did you mean `match`?");
}

#[test]
fn a_log_that_was_cut_short_never_passes_for_complete() {
    let first = member(&sample(1, 1, "C".into()));
    let mut early = header("started", 3, 1);
    early.as_object_mut().unwrap().remove("status");
    for (header, not_run) in [
        (Member::stored("_journal/start.json", early), 2),
        (Member::stored("header.json", header("success", 1, 2)), 1),
        (Member::stored("header.json", header("cancelled", 0, 1)), 1),
    ] {
        let report = import(&[first.clone(), header]).exits(3).says("count as not run").report();
        assert_eq!(
            (&report["status"], &report["counts"]["not_run"]),
            (&"incomplete".into(), &not_run.into())
        );
    }

    let whole = archive(&[first, Member::stored("header.json", header("success", 1, 1))]);
    let mut document = header("success", 1, 1);
    document["samples"] = json!([sample(1, 1, "C".into())]);
    let text = document.to_string();
    let project = Project::new(&[])
        .file("log.eval", &whole[..whole.len() - 30])
        .file("log.json", &text[..text.len() - 1]);
    project.sealbench("import log.eval").exits(2).says("cut short");
    project.sealbench("import log.json").exits(2).says("cut short");
}

#[test]
fn crafted_archives_are_refused_or_harmless() {
    let name = "samples/1_epoch_1.json";
    let good = member(&sample(1, 1, "C".into()));
    let with = |members: &[Member]| {
        import(&[members, &[Member::stored("header.json", header("success", 1, 1))]].concat())
    };
    let changed = |mut member: Member, change: fn(&mut Member)| {
        change(&mut member);
        [member]
    };
    with(&[Member::bomb(name, 1000)]).exits(2).says("unpacks to more than 256 MB");
    with(&changed(Member::bomb(name, 1000), |bomb| bomb.size = 100))
        .exits(2)
        .says("larger than the archive says");
    let many = (1..9).map(|id| Member::bomb(&format!("samples/{id}_epoch_1.json"), 200));
    with(&Vec::from_iter(many)).exits(2).says("200 times its size");
    with(&changed(Member::stored(name, "/etc/passwd"), |link| link.mode = 0o120777))
        .exits(2)
        .says("is a link");
    with(&changed(good.clone(), |damaged| damaged.crc ^= 1)).exits(2).says("checksum");
    with(&[Member::stored("samples/1_epoch_1/sample.json", "{}")]).exits(2).says("in chunks");
    import(std::slice::from_ref(&good)).exits(2).says("no header.json");
    import(&[good.clone(), Member::stored("header.json", header("success", 1, u32::MAX))])
        .exits(2)
        .says("plans more than");

    let project = Project::new(&[]);
    let escape = project.path("escaped");
    let members = [
        good,
        Member::stored("../escaped", "x"),
        Member::stored(escape.to_str().unwrap(), "x"),
        Member::bomb("unread.json", 1000),
        Member::stored("header.json", header("success", 1, 1)),
    ];
    project.write("logs/log.eval", archive(&members));
    project.sealbench("import logs/log.eval").exits(0);
    assert!(!escape.exists());
}
