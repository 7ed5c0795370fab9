//! The story world that measures the judge.

use std::fs;

use super::*;

const FIXTURE: &str = "fixtures/story";

fn fixture(name: &str) -> Value {
    toml::from_str(&fs::read_to_string(repository().join(FIXTURE).join(name)).unwrap()).unwrap()
}

#[test]
fn the_program_makes_exactly_the_findings_of_its_cases_and_no_false_alarm_on_any() {
    let command = format!("calibrate {} --json", repository().join(FIXTURE).display());
    let report = Project::new(&[]).sealbench(&command).exits(0).json();

    for judge in ["program", "hybrid"] {
        let measured = &report["agreement"]["judges"][judge];
        let decided = &measured["tags"]["program"];
        assert_eq!([&decided["cases"], &decided["exact"]], [26, 26], "{judge}");
        assert_eq!(measured["all"]["precision"]["value"], 1.0);
        assert_eq!(measured["all"]["false_alarms"]["value"], 0.0);
        assert_eq!([&measured["all"]["errored"], &measured["all"]["abstained"]], [0, 0]);
    }
}

#[test]
fn both_languages_have_the_same_structure_and_plant_every_error() {
    let shapes = |entries: &Value| {
        let keys = ["record", "role", "speaker", "turn", "perceived_by"];
        let entries = entries.as_array().into_iter().flatten();
        Vec::from_iter(entries.map(|entry| keys.map(|key| entry[key].clone())))
    };
    let [english, chinese] = ["world.en.toml", "world.zh.toml"].map(fixture);
    assert_eq!(shapes(&english["messages"]), shapes(&chinese["messages"]));

    let files = fs::read_dir(repository().join(FIXTURE).join("cases")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = BTreeSet::from_iter(names.map(|name| name["en-".len()..].to_string()));
    let mut planted = BTreeSet::new();
    for name in &names {
        let [english, chinese] = ["en", "zh"].map(|it| fixture(&format!("cases/{it}-{name}")));
        assert_eq!(shapes(&english["edits"]), shapes(&chinese["edits"]), "{name}");
        assert_eq!(english["findings"], chinese["findings"], "{name}");
        assert_eq!([&english["base"], &chinese["base"]], ["world.en.toml", "world.zh.toml"]);
        let finding = english["findings"][0].as_str().and_then(|it| it.split_once(" ["));
        planted.extend(finding.map(|(error, _)| error.to_string()));
    }
    assert!(
        names.len() >= 20
            && names.contains("paraphrase.toml")
            && names.contains("translation.toml")
    );
    assert_eq!(planted.len(), 8);
}
