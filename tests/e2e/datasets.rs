use std::collections::HashSet;

use serde_json::json;

use crate::support::*;

fn with_file(name: &str, content: impl AsRef<[u8]>, prompt: &str, model: &Mock) -> Project {
    let suite = format!("[dataset]\npath = '{name}'\n[scenario]\nuse = 'qa'\nprompt = '{prompt}'");
    Project::new(&[&suite, "[[judges]]\nuse = 'match'"]).file(name, content).against(model)
}

#[test]
fn one_table_gives_one_digest_however_it_was_saved() {
    let model = Mock::echo();
    let utf16: Vec<u8> = "\u{feff}q\ttarget\r\n\"é, 1\n2\"\tx\r\nb\t7\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files: [(&str, &[u8]); 9] = [
        ("d.csv", "q,target\n\"é, 1\n2\",x\nb,7\n".as_bytes()),
        ("d.CSV", "\u{feff}q,target\r\n\"é, 1\r\n2\",x\r\n\r\nb,7\r\n,\r\n".as_bytes()),
        ("d.csv", "sep=;\ntarget;q;\nx;\"é, 1\n2\";\n7;b;".as_bytes()),
        ("d.csv", ",q , Target\n0,\"é, 1\n2\",x\n1,b,7".as_bytes()),
        ("d.csv", "q;target\r\"é, 1\n2\";x\rb;7\r".as_bytes()),
        ("d.tsv", &utf16),
        ("d.jsonl", "\u{feff}{\"q\": \"\\u00e9, 1\\n2\", \"target\": \"x\"}\r\n\r\n{\"target\": 7, \"q\": \"b\"}".as_bytes()),
        ("d.json", "\n[\n {\"q\": \"é, 1\\n2\",\n  \"target\": \"x\"},\n {\"q\": \"b\", \"target\": 7}\n]\n".as_bytes()),
        ("d.json", "{\"q\": \"é, 1\\n2\", \"target\": \"x\"}\n{\"q\": \"b\", \"target\": 7}\n".as_bytes()),
    ];
    let digest = |(name, content)| {
        with_file(name, content, "{{ q }}", &model).run("").exits(0).report()["digest"].clone()
    };
    let digests = files.map(digest);
    assert!(digests.iter().all(|digest| *digest == digests[0]), "{digests:#?}");
    assert_eq!(
        HashSet::from_iter(model.prompts()),
        HashSet::from(["é, 1\n2".to_owned(), "b".into()])
    );
}

#[test]
fn cells_reach_the_model_as_typed_and_are_never_templates() {
    let cells =
        ["007", "1e3", r#"{"a": 1}"#, "{{ target }}", "{% if", "{#", "<b>&'", " padded ", "true"];
    let rows =
        String::from_iter(cells.map(|cell| format!("\"{}\",x\n", cell.replace('"', "\"\""))));
    let model = Mock::echo();
    with_file("d.csv", format!("q,target\n{rows}"), "{{ q }}", &model)
        .run("--concurrency 1")
        .exits(0);
    assert_eq!(model.prompts(), cells);
}

#[test]
fn json_values_print_as_json_and_numbers_keep_their_digits() {
    let row = r#"{"id": 1.10, "big": 123456789012345678901234567890, "on": true, "list": ["a", 1], "target": 1.50}"#;
    let model = Mock::new(|_| Reply::text("1.50"));
    let prompt =
        "{{ big }} {{ on }} {{ list }}{% for x in list %} {{ loop.index }}={{ x }}{% endfor %}";
    let run = with_file("d.jsonl", row, prompt, &model).run("").exits(0);
    assert_eq!(model.prompts(), [r#"123456789012345678901234567890 true ["a",1] 1=a 2=1"#]);
    assert_eq!(
        (run.column("id"), run.column("outcome")),
        (vec!["1.10".into()], vec!["passed".into()])
    );
}

#[test]
fn a_prompt_that_names_a_missing_or_hidden_field_sends_nothing() {
    let model = Mock::echo();
    let rows = "{\"q\": \"a\", \"target\": 1}\n\n{\"id\": \"odd\", \"target\": 2}\n{\"q\": null, \"target\": 3}\n";
    for prompt in [
        "{{ q }}",
        "{{ q | upper }}",
        "{{ q | tojson }}",
        "{{ q ~ \"?\" }}",
        "{{ [q] | join }}",
        "{{ q | length }}",
        "{% if q %}x{% endif %} Use the default units.",
    ] {
        let refused = with_file("d.jsonl", rows, prompt, &model).run("").exits(2);
        refused.says("item `odd`, for `qa`: `prompt` names `q`, which").says("d.jsonl:3");
    }
    with_file("d.jsonl", rows, "{{ q }}", &model).run("").exits(2).says("d.jsonl:4");
    for prompt in ["{{ target }}", "{{ target | default(1) }}"] {
        let refused = with_file("d.jsonl", rows, prompt, &model).run("").exits(2);
        refused.says("names `target`, which only judges see").says("d.jsonl:1");
    }
    let suite =
        "hidden = ['q']\n[scenario]\nuse = 'qa'\nprompt = '{{ q }}'\n[[judges]]\nuse = 'match'";
    let project = Project::new(&[DATASET, suite]).file("data.jsonl", rows).against(&model);
    project.run("").exits(2).says("names `q`, which only judges see");
    assert_eq!(model.count(), 0);
    assert!(!project.path("results").exists());

    let provided = "{{ q | default(\"none\") }}{% if q is defined %}!{% endif %}{{ \"?\" if q }}";
    with_file("d.jsonl", rows, provided, &model).run("--concurrency 1").exits(0);
    assert_eq!(model.prompts(), ["a!?", "none", "none"]);
}

#[test]
fn an_empty_question_is_not_sent_or_counted_as_wrong() {
    let model = Mock::echo();
    let run = with_file("d.csv", "q,target\n ,1\n", "{{ q }}", &model).run("").exits(3);
    assert_eq!(
        (run.says("the prompt is empty").column("outcome"), model.count()),
        (vec!["errored".into()], 0)
    );
}

#[test]
fn two_rows_with_one_id_are_both_named() {
    let model = Mock::echo();
    let refused =
        with_file("d.csv", "id,q,target\na,\"1\n1\",1\nb,2,2\n a,3,3\n", "{{ q }}", &model).run("");
    refused.exits(2).says("lines 2 and 5 both have the id `a`");
    let array = "[{\"id\": 7, \"q\": \"x\", \"target\": 1},\n{\n\"id\": \"7\", \"q\": \"x\", \"target\": 1}]";
    with_file("d.json", array, "{{ q }}", &model).run("").exits(2).says("lines 1 and 2");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_file_that_cannot_be_read_for_sure_is_refused_with_the_cause() {
    let model = Mock::echo();
    let deep = format!("{{\"q\": {}1{}}}", "[".repeat(110), "]".repeat(110));
    let long = format!("q,target\n\"{}", "x".repeat(17 << 20));
    let files: [(&str, &[u8], &str); 11] = [
        ("d.csv", b"q,target\ncaf\xe9,1\n", "not UTF-8 text\n  --> d.csv:2"),
        ("d.csv", b"q,target\na,\"open\nb,2\n", "not closed where its cell ends\n  --> d.csv:2"),
        ("d.csv", b"Questions\nq,target\na,1\n", "with no title above it"),
        ("d.csv", b"q,target\none, two,3\n", "3 cells, and the header has 2"),
        ("d.csv", b"q,q,target\na,b,1\n", "two columns are named `q`"),
        ("d.csv", b"q,target\n", "there are no items"),
        ("d.csv", long.as_bytes(), "longer than 16 MB"),
        (
            "d.jsonl",
            b"{\"q\": \"a\", \"target\": 1}\n{'q': 1}\n",
            "not valid JSON: key must be a string",
        ),
        ("d.json", b"[{\"q\": \"a\", \"target\": 1},\n{\"q\": ", "d.json:2"),
        ("d.jsonl", deep.as_bytes(), "nested more than 100 deep"),
        ("d.xlsx", b"PK", "does not end in .jsonl"),
    ];
    for (name, content, cause) in files {
        with_file(name, content, "{{ q }}", &model).run("").exits(2).says(cause);
    }
    assert_eq!(model.count(), 0);
}

#[test]
fn without_an_id_column_inserting_a_row_renames_nothing() {
    let model = Mock::echo();
    let ids = |rows: &str| {
        with_file("d.csv", format!("q,target\n{rows}"), "{{ q }}", &model).run("").column("id")
    };
    let (before, after) = (ids("a,1\nb,2\na,1\n"), ids("new,0\na,1\nb,changed\na,1\n"));
    assert_eq!(before, after[1..]);
    assert_eq!(before[2], format!("{}-2", before[0]));
}

#[test]
fn only_picks_ids_and_tags() {
    let model = Mock::echo();
    let project = with_file(
        "d.csv",
        "id,tags,target\na,\"x, y\",1\nb,y,1\nc,,1\nd,z,1\n",
        "{{ id }}",
        &model,
    );
    assert_eq!(project.run("--only y,c").column("id"), ["a", "b", "c"]);
    assert_eq!(project.run("--only d --only x").column("id"), ["a", "d"]);
    project.run("--only a,typo").exits(2).says("no item has the id or tag `typo`");
}

#[test]
fn a_slice_is_the_same_on_every_machine_and_follows_the_seed() {
    let model = Mock::echo();
    let slice = |seed: &str| {
        Project::new(&[seed, DATASET, QA])
            .numbers(100)
            .against(&model)
            .run("--limit 4")
            .column("id")
    };
    // The documented rule, worked out apart from the product.
    let mut expected = Vec::from_iter(0..100);
    expected.sort_by_key(|n| *blake3::hash(format!("\0\0\0\0\0\0\0\0q{n}").as_bytes()).as_bytes());
    expected[..4].sort_unstable();
    assert_eq!(slice(""), Vec::from_iter(expected[..4].iter().map(|n| format!("q{n}"))));
    assert_ne!(slice("seed = 1"), slice(""));
}

#[test]
fn a_hundred_times_the_items_take_about_the_same_memory() {
    let peak_kb = |items: u32| {
        let padding = "x".repeat(2000);
        let rows =
            (0..items).map(|n| json!({"id": n, "input": format!("{n}{padding}"), "target": "y"}));
        let project =
            Project::new(&[DATASET, QA, STUBBED]).rows(rows).stub([json!({"reply": padding})]);
        // Compiling would take more memory than the run.
        project.run("--limit 1").exits(0);
        let mut process = project.start_run("");
        let (status, mut peak) = (format!("/proc/{}/status", process.child.id()), 0);
        wait_for("the run to end", || {
            let status = std::fs::read_to_string(&status).unwrap_or_default();
            let anonymous = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
            peak = peak
                .max(anonymous.map_or(0, |kb| kb.trim_end_matches("kB").trim().parse().unwrap()));
            process.child.try_wait().unwrap()
        });
        assert_eq!(process.finish().exits(0).report()["counts"]["failed"], items);
        peak
    };
    // The larger run reads 20 MB and writes 60 MB.
    let (small, large): (u64, u64) = (peak_kb(100), peak_kb(10_000));
    assert!(small > 0 && large < small + 10_000, "{small} kB, then {large} kB");
}
