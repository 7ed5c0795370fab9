use super::*;
use crate::criteria::BUILT_IN;

fn problems(host: Host, settings: Value) -> String {
    let findings = host.check_judge::<Audit>(settings, &[]);
    Vec::from_iter(findings.iter().map(ToString::to_string)).join("\n")
}

fn problems_after(from: &str, to: &str) -> String {
    problems(Host::new().file("mine.toml", BUILT_IN.replace(from, to)), json!({}))
}

#[test]
fn the_default_penalties_are_the_documented_ones() {
    let dimensions = crate::criteria::parse("", BUILT_IN).unwrap();
    let listed = dimensions.iter().flat_map(|dimension| {
        dimension.errors.iter().map(|it| format!("{}/{} {}", dimension.name, it.name, it.penalty))
    });
    assert_eq!(
        Vec::from_iter(listed).join(", "),
        "consistency/contradiction 15, consistency/fabrication 10, consistency/timeline 8, \
         memory/knowledge leak 15, memory/memory lapse 10, \
         persona/drift 10, persona/speaking for the player 15, variety/repetition 8"
    );
    assert_eq!(problems(Host::new(), json!({})), "");
}

#[test]
fn a_slip_in_the_criteria_is_named() {
    for (from, to, problem) in [
        ("penalty = 8", "penalty = -8", "error `timeline` has the penalty -8"),
        ("penalty = 8", "penalty = nan", "error `timeline` has the penalty NaN"),
        ("penalty = 8", "penality = 8", "unknown field `penality`"),
        ("\"clock\"\n", "\"watch\"\n", "unknown variant `watch`"),
        ("\"drift\"", "\"Timeline\"", "the error `Timeline` twice"),
        ("\"memory\"", "\"variety\"", "the dimension `variety` twice"),
        ("\"memory\"", "\"overall\"", "`overall` is a metric of the audit itself"),
        ("\"drift\"", "\" \"", "a nameless error"),
        (BUILT_IN, "\n\n[[dimensions]\n", "`mine.toml`, line 3"),
        (BUILT_IN, "dimensions = []", "no dimension"),
        (BUILT_IN, "[[dimensions]]\nname = 'a'\nerrors = []", "dimension `a` lists no error"),
    ] {
        let found = problems_after(from, to);
        assert!(found.contains(problem), "{problem:?} is not in {found:?}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for scope in ["", "Story", "turn", "turn:", "turn:-1", "turn:two", "character: ", "scene:1"] {
        assert_eq!(
            problems(Host::new(), json!({"scope": scope})),
            format!("`{scope}` is not a scope")
        );
    }
    let mut settings = one_dimension(5);
    let both = problems(Host::new().file("mine.toml", BUILT_IN), settings.clone());
    assert_eq!(both, "`audit` was given more than one set of criteria");
    settings["mode"] = "program".into();
    assert_eq!(problems(Host::new(), settings), "no error names a `program` check");
}
