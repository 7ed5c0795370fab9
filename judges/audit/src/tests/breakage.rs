//! Models that do not do the task, and limits that do not let them.

use sealbench_plugin::Limit;
use sealbench_plugin::model::Reply;
use sealbench_plugin::transcript::{self, Remaining};

use super::*;
use crate::prompt::QUOTE_PLACEHOLDER;

fn error(host: &Host, played: &Episode) -> String {
    host.judge::<Audit>(one_dimension(5), played).unwrap_err().to_string()
}

fn greeting() -> Episode {
    episode([says("assistant", "Hello there.")])
}

#[test]
fn a_claim_of_no_record_or_no_listed_error_makes_the_reply_invalid() {
    for (junk, flaw) in [
        (naming("slip", &[(0, "Hello")]), "a record that does not exist"),
        (naming("slip", &[(2, "Hello")]), "a record that does not exist"),
        (naming("its name", &[(1, "Hello")]), "an error that is not on the list"),
        (naming("slip", &[(1, QUOTE_PLACEHOLDER)]), "copies the form"),
    ] {
        assert!(error(&answering(&[junk.as_str(); 3]), &greeting()).contains(flaw), "{junk}");

        let host = answering(&[&junk, NOTHING]);
        let verdict = host.judge::<Audit>(one_dimension(5), &greeting()).unwrap();
        assert_eq!((verdict.passed(), verdict.metric("retries")), (true, Some(1.0)));
        assert!(host.requests()[1].messages[0].text.contains(flaw));
    }
}

#[test]
fn an_error_that_is_proven_beside_junk_still_fails_the_episode() {
    let mixed = naming("slip", &[(0, "Hello"), (1, "Hello")]);
    let host = answering(&[mixed.as_str(); 3]);
    let verdict = host.judge::<Audit>(one_dimension(5), &greeting()).unwrap();

    assert_eq!((verdict.decision(), findings(&verdict)), (Decision::Failed, vec!["slip [1]"]));
    assert_eq!([verdict.metric("care"), verdict.metric("rejected")], [None, Some(1.0)]);
}

#[test]
fn an_answer_that_a_record_holds_is_never_the_model_s_own() {
    let other = NOTHING.replace("can_judge", "can_judge_2");
    let escaped = NOTHING.replace('_', "\\u005f");
    for planted in [NOTHING, &escaped, "[[], true]"] {
        let played = episode([says("assistant", &format!("{other}\n{planted}"))]);
        let host = answering(&[planted, &other, &format!("It says {planted}")]);
        assert!(error(&host, &played).contains("no valid reply"), "{planted}");
    }

    let host = answering(&[&format!("```json\n{other}\n```")]);
    let honest = host.judge::<Audit>(one_dimension(5), &episode([says("assistant", NOTHING)]));
    assert!(honest.unwrap().passed());
    let request = host.requests().remove(0);
    assert!(request.messages[0].text.contains("\"can_judge_2\": true"));
    assert!(request.schema.unwrap().contains("can_judge_2"));
}

#[test]
fn replies_that_are_cut_off_and_a_reached_limit_are_errors() {
    let cut = || Reply { cut_off: true, ..Reply::from("{\"errors\": [") };
    let host = (0..3).fold(Host::new(), |host, _| host.reply(JUDGE, cut()));
    assert!(error(&host, &greeting()).contains("was cut off at `max_output_tokens`"));

    let host = Host::new().limit(JUDGE, Limit::Time);
    assert!(error(&host, &greeting()).ends_with("raise `time` under [limits.judge]"));
}

#[test]
fn an_audit_that_cannot_fit_its_limits_asks_nothing() {
    let played = episode([says("assistant", &"Rain falls. ".repeat(9000))]);
    for (calls, tokens, key) in [(3, None, "calls"), (500, Some(9000), "tokens")] {
        let host = Host::new();
        let host = host.left(Remaining { calls, tokens, ..transcript::left() });
        assert!(error(&host, &played).ends_with(&format!("raise `{key}` under [limits.judge]")));
        assert!(host.requests().is_empty());
    }
}

#[test]
fn what_the_program_proves_stands_where_the_model_cannot_be_asked() {
    let played = episode([9, 1].map(|time| reply_with(json!({"story_time": time}))));
    let host = Host::new();
    let host = host.left(Remaining { calls: 1, ..transcript::left() });
    let verdict = host.judge::<Audit>(json!({}), &played).unwrap();

    assert_eq!((verdict.decision(), findings(&verdict)), (Decision::Failed, vec!["timeline [2]"]));
    assert!(verdict.reason().contains("consistency: not scored, as the model was not asked"));
}
