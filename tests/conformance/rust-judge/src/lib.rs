use sealbench_plugin::model::{self, Message};
use sealbench_plugin::{
    Aggregate, AggregateFn, Episode, Judge, NoSettings, Record, Result, Verdict, json,
};

struct Conformance;

impl Judge for Conformance {
    type Settings = NoSettings;

    const MODELS: &[&str] = &["judge"];

    const AGGREGATE: Option<AggregateFn<NoSettings>> = Some(|_, rows| {
        let [records, tokens] =
            ["records", "tokens"].map(|name| rows.iter().map(|row| row[name]).sum::<f64>());
        Ok(vec![
            Aggregate::higher("records", records),
            Aggregate::lower("density", tokens / records),
        ])
    });

    fn judge(_: &NoSettings, episode: &Episode) -> Result<Verdict> {
        let Episode { item, output, transcript, stopped_by, usage, state, ending } = episode;
        let record = |it: &Record| {
            let Record { number, turn, speaker, .. } = it;
            let [model, id] =
                [&it.model, &it.tool_call_id].map(|text| text.as_deref().unwrap_or_default());
            format!(
                "{number}/{turn}/{speaker}/{model}/{}/{id}/{}",
                it.tool_calls.len(),
                it.perceived_by.join(",")
            )
        };
        let records = Vec::from_iter(transcript.iter().map(record)).join(" ");
        let limit = stopped_by.map_or("", |limit| limit.name());
        let reason = format!("{records}; {limit}; {}", item.text("note").unwrap_or_default());
        let (count, tokens) = (transcript.len() as f64, usage.output_tokens.unwrap_or(0) as f64);
        let passed = match item.target.as_ref().and_then(|it| it.as_str()).unwrap_or_default() {
            "abstain" => return Ok(Verdict::abstain(output)),
            "measure" => {
                return Ok(Verdict::measure("records", count)
                    .with_metric("tokens", tokens)
                    .because(reason));
            }
            "state" => {
                let fields = episode.last_reply().map(Record::fields);
                json!([state, ending, fields]) == json!([{ "left": 1 }, "done", { "mood": "glad" }])
            }
            "ask the judge" => model::chat("judge", [Message::user(output)])?.text == "yes",
            target => output.contains(target),
        };
        Ok(Verdict::check(passed)
            .because(reason)
            .with_check("one call", usage.calls == 1, "counted")
            .with_metrics([("records", count), ("tokens", tokens)])
            .citing_last_reply(episode))
    }
}

sealbench_plugin::export_judge!(Conformance, name = "conformance");
