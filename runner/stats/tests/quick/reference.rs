//! Agreement with SciPy and statsmodels, on the table that `reference/generate.py` writes.

use sealbench_stats::{
    ClusterSums, Paired, Table, holm, mcnemar, pass_all, pass_at, quantile, standard_deviation,
    t_test, wilson,
};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    kind: String,
    counts: Vec<u64>,
    a: Vec<f64>,
    b: Vec<f64>,
    rows: Vec<Vec<Option<f64>>>,
    split: usize,
    clusters: Vec<u32>,
    answers: Vec<f64>,
}

impl Case {
    /// Each column is a run of its own.
    fn paired(&self) -> Paired {
        Paired {
            runs: (0..self.rows[0].len() as u32).collect(),
            split: self.split,
            clusters: self.clusters.clone(),
            values: self.rows.iter().flatten().map(|value| value.unwrap_or(f64::NAN)).collect(),
            is_share: self.rows.iter().flatten().flatten().all(|v| [0.0, 1.0].contains(v)),
        }
    }

    fn found(&self) -> Option<Vec<f64>> {
        let Self { counts, a, b, .. } = self;
        Some(match self.kind.as_str() {
            "wilson" => wilson(counts[0], counts[1]).map(|e| vec![e.low, e.high])?,
            "mcnemar" => vec![mcnemar(counts[0], counts[1])],
            "kappa" => {
                let mut table = Table::default();
                for (cell, &count) in counts.iter().enumerate() {
                    (0..count).for_each(|_| table.add(cell >= 2, cell % 2 == 1));
                }
                vec![table.kappa(1.0)?.value]
            }
            "plays" => {
                let [k, passed, plays] = [0, 1, 2].map(|index| counts[index] as u32);
                vec![pass_at(k, passed, plays), pass_all(k, passed, plays)]
            }
            "t_test" => vec![t_test(a, b)?],
            "standard_deviation" => vec![standard_deviation(a)?],
            "holm" => holm(a),
            "quantile" => b.iter().filter_map(|&share| quantile(&mut a.clone(), share)).collect(),
            "clustered" => {
                let mut sums = ClusterSums::default();
                a.iter()
                    .zip(b)
                    .for_each(|(&passed, &scored)| sums.add(passed as u64, scored as u64));
                vec![sums.standard_error()?, sums.estimate()?.low, sums.estimate()?.high]
            }
            "permutation" | "large_permutation" => vec![self.paired().test()?.permutation_p],
            "graded_interval" => {
                self.paired().test().map(|t| vec![t.difference.low, t.difference.high])?
            }
            "run_means" => vec![self.paired().test()?.runs_p?],
            "bootstrap" => self.paired().bootstrap().map(|(low, high)| vec![low, high])?,
            kind => panic!("no such kind of case: {kind}"),
        })
    }

    fn tolerance(&self, answer: f64) -> f64 {
        match self.kind.as_str() {
            // A 2.5% quantile of 2,000 resamples has a standard error of 1.5% of the width.
            "bootstrap" => 0.05 * (self.answers[1] - self.answers[0]),
            // Four standard errors of SciPy's million draws, and 2% for the normal remainder.
            "large_permutation" => 4.0 * (2.0 * answer / 1e6).sqrt() + 0.02 * answer,
            _ => 1e-8 * answer.abs() + 1e-14,
        }
    }
}

#[test]
fn every_case_agrees_with_scipy_and_statsmodels() {
    let lines = Vec::from_iter(include_str!("../../reference/cases.jsonl").lines());
    assert!(!lines.is_empty());
    let disagreement = |(number, line): (u32, &str)| {
        let case: Case = serde_json::from_str(line).unwrap();
        let found = case.found().unwrap_or_default();
        let is_close =
            |(found, &answer): (&f64, &f64)| (found - answer).abs() <= case.tolerance(answer);
        let agrees =
            found.len() == case.answers.len() && found.iter().zip(&case.answers).all(is_close);
        (!agrees)
            .then(|| format!("line {number}, {}: {found:?} is not {:?}", case.kind, case.answers))
    };
    let disagreements = Vec::from_iter((1..).zip(lines).filter_map(disagreement));
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}
