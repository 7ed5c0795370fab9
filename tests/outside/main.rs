//! Checks against public data and real programs. `.ci/run` provides them and runs this:
//! `SHARED_DATA` is the data's folder, and `LIVE_MODEL_URL` a llama.cpp server run with `--metrics`.

#[path = "../support/mod.rs"]
mod support;

mod auditing;
mod conversations;
mod imports;
mod model_judges;
mod signatures;
mod trials;

use std::process::Command;
use std::sync::Mutex;

use serde_json::{Value, json};
use support::*;

/// The server's counts are of everyone's calls, so one test uses it at a time.
static LIVE_MODEL: Mutex<()> = Mutex::new(());

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

fn gsm8k(subject: &str) -> Project {
    let dataset = format!(
        "[dataset]\npath = '{}/gsm8k/test.jsonl'\ntarget = 'answer'",
        setting("SHARED_DATA")
    );
    let plugins = "[scenario]\nuse = 'qa'\nprompt = '{{ question }}'\n[[judges]]\nuse = 'match'\nmode = 'number'";
    Project::new(&[&dataset, plugins, subject])
}

#[track_caller]
fn assert_rounds_to(found: &Value, expected: &str) {
    assert_eq!(format!("{:.*}", expected.len() - 2, found.as_f64().unwrap()), expected);
}

#[test]
fn recorded_gsm8k_replies_score_as_published_and_differ_significantly() {
    let project = gsm8k("");
    for (name, passed, low, high) in [
        ("6b_verification", 515, "0.364474", "0.417057"),
        ("175b_finetuning", 458, "0.322017", "0.373336"),
    ] {
        let replies = format!("{}/gsm8k/replies-{name}.jsonl", setting("SHARED_DATA"));
        let (_server, url) = project.serve(&replies);
        let run = project
            .run(&format!("--model {name} --base-url {url} --concurrency 64 --out {name}"))
            .exits(0);
        let report = run.report();
        assert_eq!(
            [&report["counts"]["passed"], &report["counts"]["failed"]],
            [passed, 1319 - passed]
        );
        assert_rounds_to(&report["score"]["low"], low);
        assert_rounds_to(&report["score"]["high"], high);

        let flags = std::fs::read_to_string(replies).unwrap();
        let flags = flags
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["is_correct"] == true);
        assert!(flags.eq(run.column("outcome").iter().map(|outcome| outcome == "passed")));

        let alone =
            project.run(&format!("--model {name} --base-url {url} --concurrency 1")).exits(0);
        assert_eq!(alone.report()["digest"], report["digest"]);
        project.sealbench(&format!("verify {name}")).exits(0);
    }
    project
        .sealbench("compare 6b_verification 175b_finetuning")
        .exits(1)
        .says("regressed")
        .says("p = 0.00315066");
    let found = project.sealbench("compare 6b_verification 175b_finetuning --json").exits(1).json();
    assert_eq!([&found["paired"], &found["lost"], &found["gained"]], [1319, 209, 152]);
    assert_rounds_to(&found["p"], "0.00315066");
}

/// The server's own counts of the tokens that it has read and written.
fn server_counts(url: &str) -> [u64; 2] {
    let metrics = Command::new("curl")
        .args(["-fsS", "--noproxy", "*", &url.replace("/v1", "/metrics")])
        .output();
    let metrics = String::from_utf8(metrics.unwrap().stdout).unwrap();
    ["llamacpp:prompt_tokens_total ", "llamacpp:tokens_predicted_total "].map(|name| {
        metrics.lines().find_map(|line| line.strip_prefix(name)).expect(name).parse().unwrap()
    })
}

#[test]
fn a_gsm8k_slice_on_a_real_model_reports_the_server_s_own_token_counts() {
    let url = setting("LIVE_MODEL_URL");
    let _alone = LIVE_MODEL.lock();
    let project =
        gsm8k(&format!("[models.subject]\nmodel = 'live'\nbase_url = '{url}'\ntemperature = 0"));
    let before = server_counts(&url);
    let run = project
        .run("--limit 6 --concurrency 2 --max-output-tokens 48 --max-tokens 20000 --out live")
        .exits(0);
    let after = server_counts(&url);
    println!("{}", run.stdout);

    let report = run.report();
    let count = |name: &str| report["usage"][name].as_u64().unwrap();
    assert_eq!((count("calls"), &report["counts"]["errored"]), (6, &0.into()));
    // The server does not count again what it has cached.
    assert_eq!(count("input_tokens") - count("cached_tokens"), after[0] - before[0]);
    assert_eq!(count("output_tokens"), after[1] - before[1]);
    for (reserved, answered) in run.events("reserved").iter().zip(run.events("answered")) {
        let usage = |name: &str| answered["answer"]["usage"][name].as_u64().unwrap();
        assert!(
            usage("output") <= 48
                && usage("input") + usage("output")
                    <= reserved["reservation"]["most"]["tokens"].as_u64().unwrap()
        );
    }
    project.sealbench("verify live").exits(0);
}

#[test]
fn b3sum_reads_the_seal_file_and_gives_the_seal() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(2).against(&model);
    let run = project.run("--out run").exits(0);
    let b3sum = |args: [&str; 2]| {
        Command::new("b3sum").args(args).current_dir(project.path("run")).output().unwrap()
    };
    assert_eq!(
        String::from_utf8(b3sum(["--check", "SEAL"]).stdout).unwrap().matches(": OK").count(),
        6
    );
    run.says(&format!(
        "seal       {}",
        String::from_utf8(b3sum(["--no-names", "SEAL"]).stdout).unwrap()
    ));
}

#[test]
fn every_wire_format_plays_a_tool_loop_on_a_real_model_at_once_and_streamed() {
    let url = setting("LIVE_MODEL_URL");
    let _alone = LIVE_MODEL.lock();
    for (api, stream) in
        ["chat", "responses", "messages"].into_iter().flat_map(|api| [(api, false), (api, true)])
    {
        let subject = format!(
            "[models.subject]\nmodel = 'live'\nprovider = 'llama.cpp'\nbase_url = '{url}'\napi = '{api}'\n\
             stream = {stream}\ntemperature = 0\nmax_output_tokens = 32\nprice = {{ input = 1, output = 2 }}"
        );
        let case = "[limits.episode]\ncalls = 2\n[[cases]]\ndo = 'tools'\ninput = 'Use the echo tool on the text hello'";
        let before = server_counts(&url);
        let run = Project::new(&[PROBE, &probe_judge("pass"), &subject, case])
            .run("--max-usd 0.01")
            .exits(0);
        let (after, records, usage) =
            (server_counts(&url), run.events("record"), &run.report()["models"]["subject"]);
        println!(
            "{api}, stream = {stream}: {} then {}",
            records[1]["message"], records[3]["message"]
        );

        assert_eq!(records[1]["message"]["tool_calls"][0]["name"], "echo");
        let count = |name: &str| usage[name].as_u64().unwrap();
        assert_eq!([count("calls"), count("failed_tries"), count("overruns")], [2, 0, 0]);
        assert_eq!(
            [count("input_tokens") - count("cached_tokens"), count("output_tokens")],
            [after[0] - before[0], after[1] - before[1]]
        );
        assert_eq!(usage["first_token_ms"].is_number(), stream);
    }
}

#[test]
fn a_real_model_gives_a_schema_s_json_logprobs_raw_completions_and_an_overflow() {
    let url = setting("LIVE_MODEL_URL");
    let _alone = LIVE_MODEL.lock();
    let ask = |scenario: &str, input: &str| {
        let project = Project::new(&[
            DATASET,
            &probe_judge("pass"),
            "[scenario]\nuse = 'qa'",
            scenario,
            "[models.subject]\ntemperature = 0",
        ]);
        project
            .rows([json!({"input": input})])
            .run(&format!("--model live --base-url {url} --max-output-tokens 24"))
    };
    let schema = "schema = { type = 'object', properties = { wet = { type = 'boolean' } }, required = ['wet'], additionalProperties = false }";
    let reply = ask(schema, "Is water wet?").exits(0).events("record").remove(1);
    assert!(
        serde_json::from_str::<Value>(reply["message"]["text"].as_str().unwrap()).unwrap()["wet"]
            .is_boolean()
    );

    let reply =
        ask("raw = true\nlogprobs = 2", "One, two, three,").exits(0).events("record").remove(1);
    assert_has(reply["message"]["text"].as_str().unwrap(), "four");
    assert_eq!(reply["logprobs"][0]["top"].as_array().unwrap().len(), 2);

    assert_eq!(
        ask("", &"word ".repeat(6000)).exits(3).events("lost")[0]["fault"]["kind"],
        "overflow"
    );
}

#[test]
fn https_is_trusted_only_with_a_certificate_that_the_system_knows() {
    const SERVER: &str = r#"
import http.server, ssl
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = b'{"choices": [{"message": {"content": "0"}}]}'
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("own.pem", "own.key")
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
"#;
    let mut project = Project::new(&[DATASET, QA, "[models.subject]\nretries = 0"]).numbers(1);
    for name in ["own", "other"] {
        let request = format!(
            "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN={name} -keyout {name}.key -out {name}.pem \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        assert!(
            Command::new("openssl")
                .args(request.split_whitespace())
                .current_dir(project.path(""))
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let mut python = Command::new("python3");
    let (_server, port) =
        Process::announcing(python.args(["-c", SERVER]).current_dir(project.path("")));
    for (trusted, exit, said) in
        [("other.pem", 3, "invalid peer certificate"), ("own.pem", 0, "1 of 1 passed")]
    {
        project = project.env("SSL_CERT_FILE", trusted);
        project
            .run(&format!("--model m --base-url https://127.0.0.1:{port}"))
            .exits(exit)
            .says(said);
    }
}
