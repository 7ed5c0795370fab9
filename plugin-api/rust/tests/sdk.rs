//! The SDK as an author uses it, against the fake host.

use schemars::JsonSchema;
use sealbench_plugin::model::{self, Message, Reply, Request, SUBJECT};
use sealbench_plugin::testing::Host;
use sealbench_plugin::transcript::{self, Note, Remaining};
use sealbench_plugin::{
    Aggregate, AggregateFn, Check, Decision, Episode, Error, Item, Judge, Limit, NoSettings,
    Result, Scenario, Value, Verdict, export, files, json, text,
};
use serde::Deserialize;

struct Agent;

impl Scenario for Agent {
    type Settings = NoSettings;

    fn play(_: &NoSettings, item: &Item) -> Result<String> {
        assert_eq!(item.target, None);
        let mut request = Request::new(SUBJECT, [Message::user("Add.")]);
        loop {
            let reply = request.send()?;
            let Some(call) = reply.tool_calls.first() else { return Ok(reply.text) };
            let sum: i64 = call.parse_arguments::<Vec<i64>>()?.iter().sum();
            request
                .messages
                .extend([(&reply).into(), Message::tool_result(call, &sum.to_string())]);
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Scale {
    by: f64,
}

struct Total;

impl Judge for Total {
    type Settings = Scale;

    const AGGREGATE: Option<AggregateFn<Scale>> = Some(|scale, rows| match rows {
        [] => Err(Error::Broken("no rows".into())),
        _ => Ok(vec![Aggregate::lower("total", rows.iter().map(|r| r["n"] * scale.by).sum())]),
    });

    fn judge(_: &Scale, episode: &Episode) -> Result<Verdict> {
        Ok(Verdict::measure("n", episode.output.parse()?).citing_last_reply(episode))
    }
}

sealbench_plugin::export_judge!(Total);

#[test]
fn a_play_is_recorded_once_and_can_be_judged() {
    let host = Host::new().reply(SUBJECT, Reply::calling("add", json!([2, 3]))).reply(SUBJECT, "5");
    let item = Item::new("sum").with_target(5);
    let output = host.play::<Agent>(json!({}), &item).unwrap();

    let records = host.records();
    let said = Vec::from_iter(records.iter().map(|r| (r.turn, &*r.speaker, &*r.text)));
    assert_eq!(
        said,
        [(1, "user", "Add."), (1, "assistant", ""), (1, "tool", "5"), (1, "assistant", "5")]
    );
    assert_eq!(records[2].tool_call_id.as_ref(), Some(&records[1].tool_calls[0].id));

    let episode = host.episode(item, &output);
    let verdict = host.judge::<Total>(json!({"by": 1}), &episode).unwrap();
    assert_eq!((verdict.metric("n"), verdict.cites()), (Some(5.0), &[4][..]));
    assert_eq!(episode.usage.calls, 2);
}

#[test]
fn a_reached_limit_refuses_every_later_call() {
    let host = Host::new().limit(SUBJECT, Limit::Tokens).reply("judge", "unheard");
    assert_eq!(host.play::<Agent>(json!({}), &Item::new("a")), Err(Error::Limit(Limit::Tokens)));
    assert_eq!(model::complete("judge", "Once"), Err(Limit::Tokens));
    assert_eq!(host.episode(Item::new("a"), "").stopped_by, Some(Limit::Tokens));
}

#[test]
fn builders_fill_in_the_request() {
    let limits = Remaining { turns: 3, calls: 5, ..Remaining::default() };
    let host = Host::new().reply(SUBJECT, "{}").left(limits);
    let request = Request::new(SUBJECT, [Message::user("Look.").image("image/png:1")]);
    request.schema(&json!({"type": "object"})).logprobs(2).max_output_tokens(9).send().unwrap();

    let sent = &host.requests()[0];
    assert_eq!(sent.schema.as_deref(), Some(r#"{"type":"object"}"#));
    assert_eq!((sent.logprobs, sent.max_output_tokens), (Some(2), Some(9)));
    assert_eq!(sent.messages[0].images, ["image/png:1"]);
    assert_eq!(transcript::left(), Remaining { turns: 2, calls: 4, ..limits });
}

#[test]
fn notes_checks_and_prints_are_kept() {
    let host = Host::new();
    assert_eq!(Note::new("guard", "Psst.").turn(7).perceived_by(["ada"]).add(), 1);
    assert_eq!(transcript::add("narrator", "Night falls."), 2);
    transcript::check("lamp", false, "it is dark");
    transcript::print("here");

    assert_eq!(
        (host.records()[0].turn, &host.records()[0].perceived_by[..]),
        (7, &["ada".into()][..])
    );
    assert_eq!(host.checks(), [Check::new("lamp", false, "it is dark")]);
    assert_eq!(host.printed(), "here\n");
}

#[test]
fn files_are_read_and_a_missing_one_says_what_to_do() {
    let _host = Host::new().file("a.txt", "\u{feff}one").file("b.bin", [0xff]);
    assert_eq!(files::paths(), ["a.txt", "b.bin"]);
    assert_eq!(files::read_text("a.txt").unwrap(), "one");
    assert!(files::read_text("b.bin").unwrap_err().to_string().contains("is not UTF-8"));

    let (error, line) = (files::read_text("c.txt").unwrap_err(), line!());
    let advice = "cannot read `c.txt`: list it in this plugin's `files` in the suite";
    assert_eq!(error.to_string(), format!("{advice} ({}:{line})", file!()));
}

#[test]
fn errors_name_the_authors_line_or_none() {
    let (parse, line) = (|| -> Result<u8> { Ok("x".parse()?) }, line!());
    assert!(parse().unwrap_err().to_string().ends_with(&format!("string ({}:{line})", file!())));
    assert_eq!(["plain"].into_iter().map(Error::new).next(), Some(Error::Broken("plain".into())));
}

#[test]
fn each_sample_gets_its_aggregates_or_its_error() {
    let rows = [r#"{"n": 1}"#.into(), r#"{"n": 10}"#.into()];
    let samples = [vec![0, 1], vec![1, 1], vec![], vec![2]];
    let total = |value| Ok(vec![Aggregate::lower("total", value)]);
    assert_eq!(
        export::aggregate::<Total>(r#"{"by": 2}"#, &rows, &samples),
        [
            total(22.0),
            total(40.0),
            Err("no rows".into()),
            Err("a sample names a row that was not given".into())
        ]
    );
    assert!(export::describe_judge::<Total>("total", "1").aggregates);
    assert!(!export::describe_scenario::<Agent>("agent", "1").aggregates);
}

#[test]
fn a_verdict_of_checks_gives_the_reasons_that_decided_it() {
    let [a, b, c] = [("a", true), ("b", false), ("c", true)].map(|(n, ok)| Check::new(n, ok, n));
    let told = |verdict: Verdict| (verdict.decision(), verdict.reason().to_owned());
    assert_eq!(told(Verdict::all([a.clone(), b, c.clone()])), (Decision::Failed, "b".into()));
    assert_eq!(told(Verdict::all([a, c])), (Decision::Passed, "a; c".into()));
    assert_eq!(told(Verdict::all([])), (Decision::Measured, String::new()));
}

#[test]
fn targets_are_read_as_text() {
    let read = |target: Value| Item::new("a").with_target(target).targets().ok();
    assert_eq!(read(json!(["a", 2, true])).unwrap(), ["a", "2", "true"]);
    assert_eq!([json!([]), json!({}), json!([null])].map(read), [None, None, None]);
}

#[test]
fn long_quotes_are_cut_between_characters() {
    let (long, kept) = ("é".repeat(81), "é".repeat(80));
    assert_eq!(text::quoted(&long), format!("\"{kept}…\""));
    assert_eq!(text::quoted_end(&long), format!("\"…{kept}\""));
    assert_eq!(text::quoted_end(&kept), text::quoted(&kept));
}

#[test]
#[should_panic(expected = "this thread has none")]
fn a_host_answers_only_its_own_thread_while_it_lives() {
    let host = Host::new();
    assert!(std::thread::spawn(files::paths).join().is_err());
    drop(host);
    files::paths();
}

#[test]
#[should_panic(expected = "the role `subject` has no reply left")]
fn a_call_past_the_script_panics() {
    _ = Host::new().reply("judge", "yes").play::<Agent>(json!({}), &Item::new("a"));
}

#[test]
#[should_panic(expected = "the plugin has no setting `bye`")]
fn a_slip_in_the_settings_panics() {
    Host::new().check_judge::<Total>(json!({"by": 1, "bye": 2}), &[]);
}
