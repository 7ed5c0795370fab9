//! Summaries and tests of plain lists of numbers. Values that are not finite are left out.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Beyond this, a sum of squares could overflow.
pub(crate) const LARGEST: f64 = 1e100;

/// Numbers that differ by less than this share of their size differ by rounding alone.
pub(crate) const ROUNDING: f64 = 1e-11;

/// From here on Student's t is the normal to five digits, and its own quantile loses accuracy.
const NORMAL_FREEDOM: f64 = 1e5;

/// The sample standard deviation. `None` for under two values.
pub fn standard_deviation(values: &[f64]) -> Option<f64> {
    let values = finite(values);
    let variance = squares(&values) / (values.len() as f64 - 1.0);
    (values.len() > 1 && variance.is_finite()).then(|| variance.sqrt())
}

/// Interpolates between neighbours, as NumPy does by default. Sorts `values`.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let first = values.iter().position(|value| value.is_finite())?;
    let last = values.iter().rposition(|value| value.is_finite())?;
    let place = (0.0..=1.0).contains(&share).then_some(share * (last - first) as f64)?;
    let [below, above] = [place.floor(), place.ceil()].map(|index| values[first + index as usize]);
    Some((below * (1.0 - place.fract()) + above * place.fract()).clamp(below, above))
}

/// The two-sided p of Student's t-test with pooled variance. `None` for under two values a side.
/// Where neither side varies, it is 1 if they are equal and 0 if not.
pub fn t_test(a: &[f64], b: &[f64]) -> Option<f64> {
    let (a, b) = (finite(a), finite(b));
    let size = a.iter().chain(&b).fold(0.0, |size: f64, value| size.max(value.abs()));
    if a.len() < 2 || b.len() < 2 || size > LARGEST {
        return None;
    }
    let difference = mean(b.iter().copied())? - mean(a.iter().copied())?;
    let freedom = (a.len() + b.len() - 2) as f64;
    let pooled = (squares(&a) + squares(&b)) / freedom;
    let variance = pooled * (1.0 / a.len() as f64 + 1.0 / b.len() as f64);
    let is_rounding = difference.abs() <= ROUNDING * size;
    Some(if is_rounding { 1.0 } else { t_p(difference, variance, freedom) })
}

/// Holm's adjusted p-values, in the order given. A NaN counts as 1.
pub fn holm(p: &[f64]) -> Vec<f64> {
    let mut adjusted = Vec::from_iter(p.iter().map(|&p| if p.is_nan() { 1.0 } else { p }));
    let mut order = Vec::from_iter(0..p.len());
    order.sort_by(|&a, &b| adjusted[a].total_cmp(&adjusted[b]));
    let mut highest = 0.0_f64;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(adjusted[index] * (p.len() - rank) as f64).min(1.0);
        adjusted[index] = highest;
    }
    adjusted
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = values.peekable();
    let first = *values.peek()?;
    let (mut sum, mut count, mut is_constant) = (0.0, 0.0, true);
    for value in values {
        sum += value;
        count += 1.0;
        is_constant &= value == first;
    }
    // Rounding must not make equal values seem to vary.
    Some(if is_constant { first } else { sum / count })
}

/// The sum of squared distances from the mean.
pub(crate) fn squares(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied()).unwrap_or(0.0);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

/// The two-sided p of a difference whose variance was estimated with `freedom`.
pub(crate) fn t_p(difference: f64, variance: f64, freedom: f64) -> f64 {
    if difference == 0.0 || variance == 0.0 {
        return f64::from(difference == 0.0);
    }
    let t = (difference.abs() / variance.sqrt()).min(LARGEST);
    2.0 * student(freedom).map_or_else(|| Normal::standard().sf(t), |student| student.sf(t))
}

pub(crate) fn t_quantile(share: f64, freedom: f64) -> f64 {
    let normal = || Normal::standard().inverse_cdf(share);
    student(freedom).map_or_else(normal, |student| student.inverse_cdf(share))
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom.max(1.0)).ok().filter(|_| freedom < NORMAL_FREEDOM)
}

fn finite(values: &[f64]) -> Vec<f64> {
    values.iter().copied().filter(|value| value.is_finite()).collect()
}
