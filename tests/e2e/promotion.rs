use std::fs;

use serde_json::{Value, json};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use crate::support::*;

const PLAIN: &str = "name = 'sums'";
const HOLDOUT: &str = "name = 'sums'\nholdout = true";
const SECOND_JUDGE: &str = "[[judges]]\nname = 'loose'\nuse = 'match'\nmode = 'contains'";
const PROMPTED: &str = "[scenario]\nuse = 'qa'\nprompt = ' {{ input }}'\n[[judges]]\nuse = 'match'";
const REVIEWER: &str = "export SEALBENCH_AUTHOR=reviewer";

/// Runs are made by `ci`, and promoted by `reviewer`.
struct Lab {
    project: Project,
    model: Mock,
}

impl Lab {
    /// The model `N` is right on the items below N, and `N-M` also errors on the M after them.
    fn new(head: &str, items: u32) -> Self {
        let model = Mock::new(|request| {
            let mut name = request.body["model"].as_str().unwrap().split('-');
            let [known, broken] = [(); 2].map(|()| name.next().map_or(0, |n| n.parse().unwrap()));
            match request.prompt().trim().parse::<u32>().unwrap() {
                item if item < known => Reply::text(&item.to_string()),
                item if item < known + broken => Reply::error(400, "too hard"),
                _ => Reply::text("no idea"),
            }
        });
        let project = Project::new(&[head, DATASET, QA]).numbers(items);
        Self { project: project.env("SEALBENCH_AUTHOR", "ci"), model }
    }

    fn run(&self, group: &str, model: impl ToString, args: &str) -> Ran {
        let subject = format!("--model {} --base-url {}", model.to_string(), self.model.url());
        self.project.run(&format!("--group {group} {subject} {args}"))
    }

    /// One run of two replicates, in a folder named `GROUP.run`.
    fn group(&self, group: &str, model: impl ToString) -> Ran {
        self.run(group, model, &format!("--replicates 2 --out {group}.run")).exits(0)
    }

    fn promote(&self, args: &str) -> Ran {
        self.project.start_limited(REVIEWER, &format!("promote {args}")).finish()
    }

    /// The ledger's rows of one kind.
    fn rows(&self, kind: &str) -> Vec<Value> {
        let text = self.project.read("results/ledger.jsonl");
        let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        rows.filter_map(|line| line["row"]["event"].get(kind).cloned()).collect()
    }

    /// It is refused for this reason, which is filed, and no look at the holdout is.
    #[track_caller]
    fn refuses(&self, args: &str, why: &str) {
        let (decided, challenged) = (self.rows("decided").len(), self.rows("challenged").len());
        self.promote(args).exits(1).says("refused").says(why);
        let filed = &self.rows("decided")[decided];
        assert_has(filed["reason"].as_str().unwrap(), why);
        assert_eq!((&filed["ruling"], &filed["contest"]), (&json!("refused"), &Value::Null));
        assert_eq!(self.rows("challenged").len(), challenged);
    }
}

fn held_out(run: &Ran) -> Vec<u32> {
    let scores = run.scores().into_iter().filter(|score| score["held_out"] == true);
    let mut items =
        Vec::from_iter(scores.map(|it| it["id"].as_str().unwrap()[1..].parse().unwrap()));
    items.sort_unstable();
    items.dedup();
    items
}

#[test]
fn a_promoted_group_is_what_baseline_finds() {
    let lab = Lab::new(PLAIN, 30);
    for _ in 0..2 {
        lab.run("good", 30, "").exits(0);
    }
    lab.group("poor", 5);
    lab.promote("nothing").exits(2).says("no group `nothing`");
    lab.run("night", 5, "--baseline").exits(2);
    lab.promote("good").exits(0).says("it is the first");
    lab.promote("poor --as small").exits(0);

    lab.run("night", 5, "--baseline").exits(1);
    lab.run("night", 5, "--baseline small").exits(0);
    // The baseline is the runs that were promoted, and not whatever joins their group.
    lab.run("good", 5, "").exits(0);
    let report = lab.run("night", 30, "--baseline").exits(0).report();
    assert_eq!(report["baseline"]["baseline"]["score"]["mean"], 1.0);
}

#[test]
fn a_group_needs_two_replicates_of_one_thing() {
    let lab = Lab::new(PLAIN, 4);
    for group in ["one", "subjects", "slices", "judges", "prompts", "names", "data"] {
        lab.run(group, 2, "").exits(0);
    }
    lab.refuses("one", "it has 1 replicate");
    lab.run("subjects", 3, "").exits(0);
    lab.refuses("subjects", "differ in subject");
    lab.run("slices", 2, "--limit 3").exits(0);
    lab.refuses("slices", "differ in slice");
    for (group, suite, why) in [
        ("judges", &[PLAIN, DATASET, QA, SECOND_JUDGE][..], "differ in judges"),
        ("prompts", &[PLAIN, DATASET, PROMPTED], "differ in suite"),
        ("names", &["name = 'other'", DATASET, QA], "mixes suites: other, sums"),
    ] {
        lab.project.suite(suite);
        lab.run(group, 2, "").exits(0);
        lab.refuses(group, why);
    }
    lab.project.suite(&[PLAIN, DATASET, QA]);
    let lab = Lab { project: lab.project.numbers(5), ..lab };
    lab.run("data", 2, "").exits(0);
    lab.refuses("data", "differ in suite");
}

#[test]
fn nobody_promotes_runs_that_they_had_a_hand_in() {
    let lab = Lab::new(PLAIN, 4);
    let by = |author: &str, args: &str| {
        lab.project.start_limited(&format!("export SEALBENCH_AUTHOR={author}"), args).finish()
    };
    lab.group("g", 4);
    by("CI", "promote g").exits(1).says("you (CI) authored");

    lab.run("resumed", 4, "--replicates 2 --max-tokens 1 --max-output-tokens 5 --out cut").exits(3);
    by("reviewer", "resume cut --max-tokens 100000").exits(0);
    lab.refuses("resumed", "you (reviewer) authored");

    by("third", "rescore g.run --out judged").exits(0);
    by("third", "ledger regroup judged --group rescored --reason judges").exits(0);
    by("ci", "promote rescored").exits(1).says("you (ci) authored");
    lab.promote("rescored").exits(0);
}

#[test]
fn a_refusal_comes_before_any_result_is_read() {
    let lab = Lab::new(HOLDOUT, 60);
    lab.group("incumbent", 10);
    lab.promote("incumbent").exits(0);
    lab.group("fair", 60);
    lab.run("single", 60, "--out single.run").exits(0);
    lab.run("mixed", 60, "--out mixed.run").exits(0);
    lab.run("mixed", 59, "--out mixed-too.run").exits(0);
    // Not even root can read a folder as a file.
    for run in ["incumbent", "fair", "single", "mixed", "mixed-too"] {
        for file in ["scores.jsonl", "journal.jsonl", "report.json"] {
            let path = lab.project.path(&format!("{run}.run/{file}"));
            fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
        }
    }
    lab.refuses("single", "it has 1 replicate");
    lab.refuses("mixed", "differ in subject");
    lab.project.sealbench("promote fair").exits(1).says("you (ci) authored");
    // Only a group that meets every rule gets as far as the files.
    lab.refuses("fair", "scores.jsonl is missing");
}

#[test]
fn the_bar_rises_with_every_look_at_the_holdout() {
    let lab = Lab::new(HOLDOUT, 160);
    let items = held_out(&lab.group("incumbent", 0));
    // What one and two more held-out items are worth.
    let gains = [1.0, 2.0].map(|gained| gained / items.len() as f64);
    assert!(gains[0] < 0.02 && (0.02..0.03).contains(&gains[1]), "{gains:?}");
    lab.promote("incumbent").exits(0);
    for (group, last) in [("one", 0), ("two", 1), ("many", 9)] {
        lab.group(group, items[last] + 1);
    }
    let contest = |args: &str, exit| {
        let contest = lab.promote(&format!("{args} --json")).exits(exit).json()["contest"].clone();
        assert_eq!(contest["paired"], items.len());
        ["earlier_challengers", "bar", "difference"].map(|it| contest[it].as_f64().unwrap())
    };
    let is_near = |a: [f64; 3], b: [f64; 3]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(is_near(contest("one", 1), [0.0, 0.02, gains[0]]));
    // It would have won as the first.
    assert!(is_near(contest("two", 1), [1.0, 0.03, gains[1]]));

    assert_eq!(contest("two", 1)[0], 2.0);
    lab.project.sealbench("ledger regroup two.run --group fresh --reason retry").exits(0);
    assert_eq!(contest("fresh", 1)[..2], [3.0, 0.04]);
    lab.promote("incumbent --as other").exits(0);
    assert_eq!(contest("fresh --as other", 1)[0], 4.0);
    // A kill after the look leaves its row, and no decision.
    let ledger = lab.project.read("results/ledger.jsonl");
    lab.project.write("results/ledger.jsonl", &ledger[..=ledger.trim_end().rfind('\n').unwrap()]);
    assert_eq!(contest("many", 0)[0], 5.0);

    lab.project.suite(&["name = 'renamed'\nholdout = true", DATASET, QA]);
    for (group, model) in [("first", 0), ("second", 1)] {
        lab.group(group, model);
    }
    lab.promote("first").exits(0);
    assert_eq!(contest("second", 1)[0], 6.0);
}

#[test]
fn of_two_promotions_at_once_the_second_meets_the_first() {
    let lab = Lab::new(HOLDOUT, 60);
    for (group, model) in [("incumbent", 10), ("a", 60), ("b", 60)] {
        lab.group(group, model);
    }
    lab.promote("incumbent").exits(0);
    let both = ["a", "b"].map(|it| lab.project.start_limited(REVIEWER, &format!("promote {it}")));
    both.into_iter().for_each(|promotion| _ = promotion.finish());
    let outcome = |row: &Value| json!([row["ruling"], row["contest"]["earlier_challengers"]]);
    let outcomes = Value::from_iter(lab.rows("decided")[1..].iter().map(outcome));
    assert_eq!(outcomes, json!([["promoted", 0], ["lost", 1]]));
}

#[test]
fn a_contest_is_held_only_on_the_same_items_and_judges() {
    let lab = Lab::new(HOLDOUT, 60);
    for out in ["best", "rest"] {
        lab.run("incumbent", 10, &format!("--out {out}")).exits(0);
    }
    lab.promote("incumbent").exits(0);
    lab.refuses("incumbent", "the baseline already");
    lab.run("incumbent", 10, "").exits(0);
    lab.refuses("incumbent", "the baseline's own");
    lab.run("sliced", 60, "--replicates 2 --limit 58").exits(0);
    lab.refuses("sliced", "in slice");
    lab.group("evasive", "46-14");
    lab.promote("evasive").exits(3).says("undecided");
    lab.group("fair", 60);
    for (group, suite, why) in [
        ("judged", &[HOLDOUT, DATASET, QA, SECOND_JUDGE][..], "in judges"),
        ("open", &[PLAIN, DATASET, QA], "in holdout"),
    ] {
        lab.project.suite(suite);
        lab.group(group, 60);
        lab.refuses(group, why);
    }
    lab.project.suite(&[HOLDOUT, DATASET, QA]);
    let lab = Lab { project: lab.project.numbers(61), ..lab };
    lab.group("grown", 60);
    lab.refuses("grown", "in items");

    lab.project.write("fair.run/report.json", lab.project.read("fair.run/report.json") + "\n");
    lab.project.reseal("fair.run");
    lab.refuses("fair", "has another seal");
    lab.project.sealbench("ledger invalidate fair.run best --reason suspect").exits(0);
    lab.refuses("fair", "no run that can be pooled");
    lab.refuses("evasive", "the baseline has lost a run");
}

#[test]
fn without_a_holdout_a_challenger_must_only_not_regress() {
    let lab = Lab::new(PLAIN, 30);
    for (group, model) in [("incumbent", 25), ("worse", 5), ("alike", 24)] {
        lab.group(group, model);
    }
    lab.promote("incumbent").exits(0);
    lab.promote("worse").exits(1).says("lost").says("regressed");
    lab.promote("alike").exits(0).says("did not regress");
    lab.project.sealbench("ledger list --decisions").exits(0).says("reviewer  lost: `worse`");
}

#[test]
fn a_refresh_renews_only_the_same_configuration() {
    let lab = Lab::new(HOLDOUT, 60);
    for (group, model) in [("old", 30), ("new", 30), ("better", 60)] {
        lab.group(group, model);
    }
    lab.refuses("old --refresh", "no such baseline");
    lab.promote("old").exits(0);
    lab.refuses("better --refresh", "in subject");
    lab.run("sliced", 30, "--replicates 2 --limit 58").exits(0);
    lab.refuses("sliced --refresh", "in slice");
    for (group, suite, why) in [
        ("prompted", [HOLDOUT, DATASET, PROMPTED], "in scenario"),
        ("open", [PLAIN, DATASET, QA], "in holdout"),
    ] {
        lab.project.suite(&suite);
        lab.group(group, 30);
        lab.refuses(&format!("{group} --refresh"), why);
    }
    lab.project.sealbench("promote new --refresh").exits(1).says("authored");
    fs::remove_dir_all(lab.project.path("old.run")).unwrap();
    lab.refuses("better", "is gone");
    lab.promote("new --refresh").exits(0).says("refreshed");

    lab.project.suite(&[HOLDOUT, DATASET, QA, SECOND_JUDGE]);
    lab.group("rejudged", 30);
    lab.promote("rejudged --refresh").exits(0).says("with new judges");
    assert!(lab.rows("challenged").is_empty());
}

#[test]
fn with_signers_identity_rests_on_keys() {
    let (lab, mut allowed) = (Lab::new(PLAIN, 4), String::new());
    for (seed, file, name) in
        [(1, "ci", "ci"), (2, "spare", "ci"), (3, "reviewer", "reviewer"), (4, "stranger", "")]
    {
        let key = PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32]));
        lab.project.write(&format!("{file}.key"), key.to_openssh(LineEnding::LF).unwrap());
        if !name.is_empty() {
            allowed += &format!("{name} {}\n", key.public_key().to_openssh().unwrap());
        }
    }
    lab.project.write("allowed", &allowed);
    let with = |key: &str| format!("g --key {key}.key --signers allowed");
    lab.group("g", 4);
    lab.promote("g --signers allowed").exits(2).says("--key");
    lab.promote(&with("missing")).exits(2).says("missing.key");
    lab.promote("g --key reviewer.key --signers suite.toml").exits(2).says("allowed signers");
    lab.refuses(&with("reviewer"), "not signed");
    lab.project.sealbench("sign g.run --key stranger.key").exits(0);
    lab.refuses(&with("reviewer"), "is not in allowed");
    fs::remove_file(lab.project.path("g.run.sig")).unwrap();
    lab.project.sealbench("sign g.run --key ci.key").exits(0);

    // Another name does not help the runs' signer, nor does a second key.
    for args in [&*with("ci"), &with("spare"), "g --key ci.key"] {
        lab.refuses(args, "you signed g.run");
    }
    lab.refuses(&with("stranger"), "your key does not count");
    lab.project.sealbench(&format!("promote {}", with("reviewer"))).exits(1).says("authored");
    lab.promote(&with("reviewer")).exits(0).says("signed     SHA256:");
    lab.project.sealbench("ledger verify --signers allowed").exits(0);

    lab.group("h", 4);
    lab.refuses("h --refresh", "only so can it be replaced");
    lab.promote("h --as other").exits(0);
    lab.project
        .sealbench("ledger verify --signers allowed")
        .exits(1)
        .says("`h`, but it is not signed");
    lab.project.write("allowed", allowed.lines().next().unwrap());
    lab.project.sealbench("ledger verify --signers allowed").exits(1).says("promotes `g`");
}
