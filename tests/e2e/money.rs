use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

/// A token costs a millionth of a dollar going in, and ten coming out.
const PRICED: &str = "[models.subject]\nmax_output_tokens = 20\nprice = { input = 1, output = 10 }";

#[track_caller]
fn assert_micros(dollars: &Value, micros: f64) {
    assert!(
        (dollars.as_f64().unwrap() * 1e6 - micros).abs() < 1e-6,
        "{dollars} is not {micros} millionths"
    );
}

fn cost_of(price: &str, usage: Value) -> Value {
    cost_at("vllm", price, usage)
}

fn cost_at(provider: &str, price: &str, usage: Value) -> Value {
    let model = Mock::playing([Reply::completion(json!({"content": "0"}), "stop", usage)]);
    let project = Project::new(&[DATASET, QA, &format!("[models.subject]\nprice = {{ {price} }}")])
        .numbers(1);
    project.against(&model).run(&format!("--provider {provider}")).exits(0).report()["usage"]["cost_usd"].clone()
}

#[test]
fn cached_reasoning_and_long_context_tokens_have_their_own_rates() {
    let price = "input = 2, output = 10, cached_input = 0.5, cache_write = 3, reasoning = 20, \
                 long_context = { above = 100, input = 4, output = 15 }";
    let usage = |input: u64| {
        json!({"prompt_tokens": input, "completion_tokens": 5, "total_tokens": input + 8,
               "prompt_tokens_details": {"cached_tokens": 40, "cache_write_tokens": 10}})
    };
    assert_micros(
        &cost_of(price, usage(100)),
        50.0 * 2.0 + 40.0 * 0.5 + 10.0 * 3.0 + 5.0 * 10.0 + 3.0 * 20.0,
    );
    assert_micros(&cost_of(price, usage(101)), 101.0 * 4.0 + 8.0 * 15.0);
    assert!(cost_of(price, Value::Null).is_null());
}

#[test]
fn deepseek_s_cache_hits_and_openrouter_s_own_cost_are_read() {
    let price = "input = 2, output = 10, cached_input = 1";
    let hits = json!({"prompt_cache_hit_tokens": 30, "prompt_cache_miss_tokens": 10, "completion_tokens": 1});
    assert_micros(&cost_of(price, hits), 60.0);

    let own = json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.000777});
    let fee_only = json!({"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.000001, "is_byok": true,
                          "cost_details": {"upstream_inference_cost": 0.00002}});
    assert_micros(&cost_at("openrouter", price, own.clone()), 777.0);
    assert_micros(&cost_at("openrouter", price, fee_only), 21.0);
    assert_micros(&cost_of(price, own), 12.0);
}

#[test]
fn a_provider_s_model_is_priced_from_the_catalogue_and_pinned() {
    let model = Mock::playing([Reply::costing("0", 1000, 100)]);
    let flags = format!(
        "--provider openai --model gpt-4o-mini --base-url {} --max-output-tokens 100",
        model.url()
    );
    let run = Project::new(&[DATASET, QA]).numbers(1).run(&format!("{flags} --max-usd 1")).exits(0);
    assert_micros(&run.report()["usage"]["cost_usd"], 1000.0 * 0.15 + 100.0 * 0.6);
    assert_has(&run.file("plan.json"), "genai-prices: openai/gpt-4o-mini");

    // The suite's price is for the suite's model.
    let swapped = Project::new(&[DATASET, QA, PRICED, "model = 'another'"]).numbers(1).run(&flags);
    assert_micros(&swapped.report()["usage"]["cost_usd"], 210.0);
}

#[test]
fn under_a_cap_whatever_could_escape_it_is_refused_before_any_call() {
    let model = Mock::echo();
    let with = |subject: &str| Project::new(&[DATASET, QA, subject]).numbers(1).against(&model);
    for (subject, why) in [
        ("max_output_tokens = 9", "has no price"),
        ("price = { input = 1, output = 1 }", "has no `max_output_tokens`"),
        ("max_output_tokens = 9\nprice = { input = -1, output = 1 }", "no valid `input`"),
        ("max_output_tokens = 9\nprice = { input = 1 }", "no valid `output`"),
        (
            "max_output_tokens = 9\nprice = { input = nan, output = inf }",
            "`output` must be a number",
        ),
    ] {
        with(&format!("[models.subject]\n{subject}")).run("--max-usd 1").exits(2).says(why);
    }
    let escapes = [
        "n = 2",
        "provider = { sort = 'throughput' }",
        "service_tier = 'priority'",
        "tools = [{ type = 'web_search' }]",
        "web_search_options = {}",
        "max_tokens = 9999",
        "options = { num_predict = -1 }",
    ];
    for field in escapes {
        with(&format!("{PRICED}\nextra_body = {{ {field} }}"))
            .run("--max-usd 1")
            .exits(2)
            .says("no cap could hold");
    }
    with(PRICED).run("--max-usd=-1").exits(2);
    with(&format!("{PRICED}\n[limits.run]\nusd = -1")).run("").exits(2);
    assert_eq!(model.count(), 0);
    with(&format!("{PRICED}\nextra_body = {{ n = 1, service_tier = 'flex', top_k = 4 }}"))
        .run("--max-usd 1")
        .exits(0);
    with(&format!("{PRICED}\nextra_body = {{ n = 2 }}")).run("").exits(0);
}

#[test]
fn a_money_cap_below_one_call_sends_nothing() {
    let model = Mock::echo();
    let run =
        Project::new(&[DATASET, QA, PRICED]).numbers(2).against(&model).run("--max-usd 0.000001");
    let report = run.exits(3).says("money limit has $0.000001 left").says("--max-usd X").report();
    assert_eq!((model.count(), &report["stop"]["reason"]), (0, &json!("usd")));
    assert!(report["refused_calls"].as_u64().unwrap() >= 1);
}

#[test]
fn an_episode_s_money_limit_shrinks_its_last_reply_and_stops_it() {
    let model = Mock::new(|request| {
        let output = request.body["max_tokens"].as_u64().unwrap();
        let usage =
            json!({"prompt_tokens": 5 * request.messages().len(), "completion_tokens": output});
        Reply::completion(json!({"content": "more"}), "length", usage)
    });
    let case = "[limits.episode]\nusd = 0.0005\n[[cases]]\ndo = 'talk'\ninput = 'more'";
    let run =
        Project::new(&[PROBE, &probe_judge("pass"), PRICED, case]).against(&model).run("").exits(0);
    assert_eq!(
        Vec::from_iter(model.requests().iter().map(|r| r.body["max_tokens"].clone())),
        [20, 20, 5]
    );
    assert_eq!(run.column("stopped_by"), ["usd"]);
    assert_micros(&run.report()["usage"]["cost_usd"], 495.0);
}

#[test]
fn the_cap_covers_judges_and_each_role_is_accounted_for() {
    let model = Mock::new(|_| Reply::costing("yes", 10, 20));
    let judge = format!(
        "models = ['judge']\n[models.judge]\nmodel = 'j'\nmax_output_tokens = 20\nbase_url = '{}'",
        model.url()
    );
    let suite = |price| {
        [
            DATASET,
            PRICED,
            "[scenario]\nuse = 'qa'\nsystem = 'Be kind.'",
            &probe_judge("ask"),
            &judge,
            price,
        ]
        .join("\n")
    };
    let project = Project::new(&[&suite("")]).numbers(9).against(&model);
    project.run("--max-usd 1").exits(2).says("model `judge`, which has no price");

    project.suite(&[&suite("price = { input = 10, output = 100 }")]);
    let report = project.run("--max-usd 0.008 --concurrency 1").exits(3).report();
    let (subject, judge) = (&report["models"]["subject"], &report["models"]["judge"]);
    assert_eq!(
        [&report["counts"]["passed"], &subject["calls"], &judge["calls"], &report["refused_calls"]],
        [3, 4, 3, 1]
    );
    assert_micros(&judge["cost_usd"], 3.0 * 2100.0);
    assert_micros(&report["usage"]["cost_usd"], 3.0 * 2100.0 + 4.0 * 210.0);
    assert_micros(&subject["reserved_usd"], 4.0 * (64.0 + 24.0 + 17.0 + 200.0));
    let sent: usize = model
        .requests()
        .iter()
        .filter(|r| r.body["model"] == "mock")
        .map(|r| r.body.to_string().len())
        .sum();
    assert_eq!(subject["request_bytes"], json!({"system": 32, "user": 4, "whole": sent}));
    assert_eq!(
        (&subject["served_by"], &subject["cached_tokens"]),
        (&json!(["mock-0613"]), &Value::Null)
    );
}

#[test]
fn a_server_that_bills_above_the_reservation_is_charged_in_full_and_named() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 800, 20));
    let project = Project::new(&[DATASET, QA, PRICED]).numbers(9).against(&model);
    let run = project.run("--concurrency 1 --max-usd 0.0035 --out run").exits(3);
    let report =
        run.says("the server of `subject` counted more than was reserved, on 1 call").report();
    assert_micros(&report["usage"]["charged_usd"], 3000.0);
    assert_eq!(report["models"]["subject"]["overruns"], 1);
    // The larger reservation outlasts the process.
    project.sealbench("resume run --max-usd 0.0039").exits(3);
    assert_eq!(model.count(), 3);
}

#[test]
fn check_prints_a_worst_case_that_a_run_s_reservations_add_up_to() {
    let model = Mock::echo();
    let subject = format!("{PRICED}\nmodel = 'm'\nbase_url = '{}'", model.url());
    let project = Project::new(&[DATASET, QA, &subject]).numbers(10);
    project.sealbench("check").exits(0).says("worst case $0.00281, if no request is sent twice");
    project.sealbench("check --max-usd 0.001").exits(0).says("worst case $0.001, the run's limit");
    assert_eq!(model.count(), 0);
    assert_micros(&project.run("").report()["usage"]["reserved_usd"], 2810.0);

    project.suite(&[DATASET, PROBE, &subject]);
    project.sealbench("check").exits(0).says("worst case no bound");
    project.suite(&[DATASET, PROBE, &subject, "[limits.episode]\nusd = 0.25"]);
    project.sealbench("check").exits(0).says("worst case $2.50");
}

/// Bills, in millionths of a dollar, nearly all that each request could cost, as soon as it comes.
fn billing(seed: u64, bill: &Arc<AtomicU64>, fault_percent: u32, held: usize) -> Mock {
    let (random, bill) = (Mutex::new(ChaCha8Rng::seed_from_u64(seed)), bill.clone());
    Mock::new(move |request| {
        let mut random = random.lock().unwrap();
        let fault =
            (random.random_range(0..100) < fault_percent).then(|| random.random_range(0..5));
        let (input, output) = (random.random_range(70..=80), random.random_range(18..=20));
        bill.fetch_add(if fault == Some(0) { 0 } else { input + 10 * output }, SeqCst);
        let reply = match fault {
            Some(0) => Reply::error(429, "slow down"),
            Some(1) => Reply::error(500, "spent, then broke"),
            Some(2) => Reply::never(),
            Some(3) => Reply::raw(200, "{\"choices\": [{\"mess"),
            Some(_) => Reply::completion(json!({"content": request.prompt()}), "stop", Value::Null),
            None => {
                Reply::costing(request.prompt(), input, output).after(random.random_range(0..30))
            }
        };
        reply.held_until(held)
    })
}

#[test]
fn without_faults_a_cap_of_a_hundred_reservations_is_nearly_all_used() {
    let bill = Arc::default();
    let model = billing(0, &bill, 0, 0);
    Project::new(&[DATASET, QA, PRICED])
        .numbers(400)
        .against(&model)
        .run("--concurrency 200 --max-usd 0.0283")
        .exits(3);
    assert!((28_000..=28_300).contains(&bill.load(SeqCst)), "{bill:?}");
}

/// `SEALBENCH_TEST_SEEDS` asks for more nights than the usual few.
#[test]
fn with_200_calls_in_flight_no_bad_night_passes_the_cap() {
    let seeds = std::env::var("SEALBENCH_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (bill, mut random) = (Arc::<AtomicU64>::default(), ChaCha8Rng::seed_from_u64(seed));
        let model = billing(seed, &bill, 25, 200);
        let project =
            Project::new(&[DATASET, QA, PRICED, "timeout = '4s'"]).numbers(1200).against(&model);
        let cap: u64 = random.random_range(200_000..260_000);
        let mut process = project
            .start_run(&format!("--out run --concurrency 200 --max-usd {}", cap as f64 / 1e6));
        for _ in 0..3 {
            let kill_at = model.count().max(200) + random.random_range(0..200);
            wait_for("a point to kill at", || {
                (model.count() >= kill_at || process.has_ended()).then_some(())
            });
            process.kill();
            process = project.start("resume run");
        }
        let report = process.finish().exits(3).report();
        let (bill, charged) =
            (bill.load(SeqCst), report["usage"]["charged_usd"].as_f64().unwrap() * 1e6);
        assert!(
            bill as f64 <= charged && charged.round() as u64 <= cap,
            "seed {seed}: billed {bill}, charged {charged}, cap {cap}"
        );
        assert!(charged + 300.0 > cap as f64, "seed {seed}: it stopped at {charged} of {cap}");
        println!("seed {seed}: billed {bill} of {cap}");
        assert_eq!(
            model.requests().iter().map(|request| request.in_flight).max().unwrap().min(200),
            200
        );
        project.sealbench("verify run").exits(0);
    }
}

#[test]
fn usage_that_comes_with_a_failure_is_charged_and_a_passed_limit_is_said() {
    let usage = json!({"prompt_tokens": 5000, "completion_tokens": 20});
    let model = Mock::playing([Reply::completion(json!({"content": "half"}), "error", usage)]);
    let run = Project::new(&[DATASET, QA, PRICED])
        .numbers(5)
        .against(&model)
        .run("--concurrency 1 --max-tokens 3000");
    let usage = &run.exits(3).says("passed its limit by 2,020 tokens").report()["usage"];
    assert_eq!(
        (model.count(), &usage["overruns"], &usage["cost_usd"]),
        (1, &json!(1), &Value::Null)
    );
    assert_micros(&usage["charged_usd"], 5200.0);
}
