//! What several plays of one item say about it.

/// pass@k: the chance that some of `k` plays pass, drawn from those seen. `k` is capped at `plays`.
pub fn pass_at(k: u32, passed: u32, plays: u32) -> f64 {
    1.0 - all_among(k, plays.saturating_sub(passed), plays)
}

/// pass^k: the chance that all of them pass. 0 without plays.
pub fn pass_all(k: u32, passed: u32, plays: u32) -> f64 {
    if plays == 0 { 0.0 } else { all_among(k, passed.min(plays), plays) }
}

/// The chance that `k` plays, drawn without replacement, are all among `some`.
fn all_among(k: u32, some: u32, plays: u32) -> f64 {
    let chance = |drawn| f64::from(some.saturating_sub(drawn)) / f64::from(plays - drawn);
    (0..k.min(plays)).map(chance).product()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseFinding {
    Same,
    /// It passed every baseline play, fails most now, and fails every recheck.
    Regressed,
    /// Short of a regression: it passed every baseline play and failed some now, or it passed at
    /// least half of them and fails all now.
    Flaky,
    /// It failed most baseline plays, and passes every play now.
    Fixed,
}

/// Judges one check of one hand-written case, from whether it passed in each play. `again` holds
/// the rechecks, if any were made. A critical case regresses on any failure now, unless it never
/// passed in the baseline.
pub fn case_finding(
    before: &[bool],
    now: &[bool],
    again: &[bool],
    is_critical: bool,
) -> CaseFinding {
    let always = |plays: &[bool]| !plays.is_empty() && !plays.contains(&false);
    let mostly_fails = |plays: &[bool]| 2 * plays.iter().filter(|p| !**p).count() > plays.len();
    let has_failed = now.contains(&false);
    if has_failed && is_critical && before.contains(&true) {
        CaseFinding::Regressed
    } else if has_failed && always(before) {
        let is_confirmed = mostly_fails(now) && !again.contains(&true);
        if is_confirmed { CaseFinding::Regressed } else { CaseFinding::Flaky }
    } else if before.contains(&true) && !mostly_fails(before) && has_failed && !now.contains(&true)
    {
        CaseFinding::Flaky
    } else if always(now) && mostly_fails(before) {
        CaseFinding::Fixed
    } else {
        CaseFinding::Same
    }
}
