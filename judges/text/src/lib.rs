//! The `text` judge: conditions on the output's wording, length and likeness to a reference.

#[cfg(test)]
mod tests;

use sealbench_checks::Wording;
use sealbench_plugin::{Episode, Finding, Item, Judge, Result, Verdict};

struct Text;

impl Judge for Text {
    type Settings = Wording;

    fn judge(wording: &Wording, episode: &Episode) -> Result<Verdict> {
        Ok(wording.verdict(&episode.item, &episode.output)?.citing_last_reply(episode))
    }

    fn check_settings(wording: &Wording) -> Vec<Finding> {
        let mut findings = wording.problems();
        if findings.is_empty() && !wording.has_condition() {
            findings.push(Finding::setting("use", "`text` has no condition to check").hint(
                "set one, such as `contains_any`, `regex`, `max_words`, `min_f1` or `measure`",
            ));
        }
        findings
    }

    fn check_item(wording: &Wording, item: &Item) -> Option<Finding> {
        wording.problem_with(item)
    }
}

sealbench_plugin::export_judge!(Text, name = "text");
