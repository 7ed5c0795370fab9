//! Asks the model for the errors of each dimension, window by window.

use sealbench_checks::asking::{Flaw, NOT_OF_THE_FORM, NoAnswer, Question};
use sealbench_checks::workload::Workload;
use sealbench_plugin::Value;
use serde::Deserialize;
use serde_json::Map;

use crate::criteria::Dimension;
use crate::prompt::{QUOTE_PLACEHOLDER, TO_BE_BRIEF, Window};
use crate::scope::View;
use crate::tally::Claim;
use crate::windows::{self, WindowSize, Windows};
use crate::wording::fold;

pub const JUDGE: &str = "judge";
const MAX_RETRIES: u32 = 2;

#[derive(Deserialize)]
struct Answer {
    errors: Vec<Claim>,
    /// Has whether it can judge, under a key that depends on the window.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// What the model said of one dimension, in all windows together.
#[derive(Default)]
pub struct Testimony {
    pub errors: Vec<Claim>,
    /// How many windows could show the dimension.
    pub judged: usize,
    /// Why it is unfinished, if it is.
    pub breakage: Option<String>,
}

/// What it took to ask.
#[derive(Default)]
pub struct Effort {
    pub windows: usize,
    pub too_long_to_pin: Vec<u32>,
    pub retries: u32,
}

pub struct Examiner<'a> {
    view: &'a View<'a>,
    windows: Vec<Window>,
    pub effort: Effort,
}

impl<'a> Examiner<'a> {
    /// The error is why so many dimensions cannot all be asked about.
    pub fn new(view: &'a View, size: WindowSize, dimensions: usize) -> Result<Self, String> {
        let Windows { all, too_long_to_pin } = windows::lay_out(view, size);
        let windows = Vec::from_iter(all.iter().map(|it| Window::new(view, it, all.len() > 1)));
        let mut workload = Workload::default();
        for window in &windows {
            (0..dimensions).for_each(|_| workload.add_call(window.bytes));
        }
        if let Some(excess) = workload.excess("limits.judge") {
            return Err(format!("the model was not asked, since the audit {excess}"));
        }
        let effort = Effort { windows: windows.len(), too_long_to_pin, retries: 0 };
        Ok(Self { view, windows, effort })
    }

    pub fn examine(&mut self, dimension: &Dimension) -> Testimony {
        let mut testimony = Testimony::default();
        for window in &self.windows {
            let question = Question {
                role: JUDGE,
                instructions: &window.instructions(self.view.scope, dimension),
                material: &window.data,
                schema: &window.schema(dimension),
                to_be_brief: TO_BE_BRIEF,
                max_retries: MAX_RETRIES,
            };
            // Kept also where the last reply is invalid: what it proves beside its junk is proven.
            let mut claims = Vec::new();
            let can_judge = question.ask(&mut self.effort.retries, |json| {
                let Answer { errors, rest } =
                    serde_json::from_str(json).map_err(|_| NOT_OF_THE_FORM)?;
                let can_judge = rest.get(&window.key).and_then(Value::as_bool);
                let can_judge = can_judge.ok_or(NOT_OF_THE_FORM)?;
                claims = errors;
                let flaw = claims.iter().find_map(|claim| flaw(claim, dimension, self.view));
                flaw.map_or(Ok(can_judge), Err)
            });
            testimony.errors.extend(claims);
            match can_judge {
                Ok(can_judge) => testimony.judged += usize::from(can_judge),
                Err(failure) => {
                    testimony.breakage = Some(breakage(failure, &dimension.name));
                    break;
                }
            }
        }
        testimony
    }
}

/// Such a claim shows that the model did not do the task, so its finding nothing else means nothing.
fn flaw(claim: &Claim, dimension: &Dimension, view: &View) -> Option<Flaw> {
    if dimension.error(&claim.error).is_none() {
        Some("names an error that is not on the list")
    } else if !view.story.has_record(claim.record) {
        Some("names a record that does not exist")
    } else {
        (fold(&claim.quote) == fold(QUOTE_PLACEHOLDER)).then_some("copies the form unfilled")
    }
}

fn breakage(failure: NoAnswer, dimension: &str) -> String {
    match failure {
        NoAnswer::Invalid(last) => {
            format!("the model gave no valid reply on `{dimension}`; {last}")
        }
        NoAnswer::Limit(limit) => {
            format!("the audit reached its limit: raise `{}` under [limits.judge]", limit.name())
        }
    }
}
