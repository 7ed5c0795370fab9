//! A run's progress on standard error: one live line on a terminal, else a plain line now and then.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use sealbench_record::{Fault, Plan, RunLimits};
use sealbench_report::{Counts, UsageTotals};

use crate::screen::{DOUBT, Text, excerpt};
use crate::views::{counted, dollars, duration, grouped, outcomes};

const TERMINAL_INTERVAL: Duration = Duration::from_millis(200);
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);
/// Many calls meet one outage, and one line at a time tells of it.
const WAIT_NOTICE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
    limits: RunLimits,
    /// How many episodes had ended before this process began.
    ended_before: u64,
    last_wait_notice: Mutex<Option<Instant>>,
}

impl Progress {
    pub fn new(plan: &Plan, ended_before: u64) -> Self {
        let style =
            || ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is valid");
        let bar = || ProgressBar::new(plan.selection.planned).with_style(style());
        Self {
            bar: std::io::stderr().is_terminal().then(bar).filter(|bar| !bar.is_hidden()),
            started: Instant::now(),
            limits: plan.limits.run,
            ended_before,
            last_wait_notice: Mutex::default(),
        }
    }

    pub fn interval(&self) -> Duration {
        if self.bar.is_some() { TERMINAL_INTERVAL } else { PLAIN_INTERVAL }
    }

    pub fn show(&self, counts: &Counts, usage: &UsageTotals) {
        let (ended, elapsed) = (counts.ended(), self.started.elapsed());
        let mut parts = vec![format!("{}/{}", grouped(ended), grouped(counts.planned))];
        parts.extend(Some(outcomes(counts)).filter(|text| !text.is_empty()));
        parts.extend(match self.limits.tokens {
            Some(limit) => usage
                .charged_tokens
                .map(|used| format!("{} of {} tokens", grouped(used), grouped(limit))),
            None => usage.tokens().map(|used| counted(used, "token")),
        });
        parts.extend(usage.charged_usd.filter(|spent| *spent > 0.0).map(|spent| {
            match self.limits.usd {
                Some(limit) => format!("{} of {limit}", dollars(spent)),
                None => dollars(spent),
            }
        }));
        let (played, to_play) =
            (ended.saturating_sub(self.ended_before), counts.planned.saturating_sub(ended));
        let expected = (played > 0).then(|| elapsed.mul_f64(to_play as f64 / played as f64));
        let allowed =
            self.limits.time_ms.map(|limit| Duration::from_millis(limit).saturating_sub(elapsed));
        parts.extend(
            expected
                .into_iter()
                .chain(allowed)
                .min()
                .map(|left| format!("{} left", duration(left))),
        );
        match &self.bar {
            Some(bar) => {
                bar.set_position(ended);
                bar.set_message(parts.join(" · "));
            }
            None => Text::default().line(parts.join(" · ")).print_to_stderr(),
        }
    }

    pub fn waiting(&self, model: &str, wait: Duration, fault: &Fault) {
        let mut last = self.last_wait_notice.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= WAIT_NOTICE_INTERVAL) {
            *last = Some(Instant::now());
            let cause = excerpt(&fault.to_string());
            self.say(
                "waiting: ",
                &format!("{} to try `{model}` again, after {cause}", duration(wait)),
            );
        }
    }

    pub fn say(&self, lead: &str, message: &str) {
        let print = || Text::default().put(DOUBT, lead).line(message).print_to_stderr();
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
