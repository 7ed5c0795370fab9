"""Writes cases.jsonl: inputs, with the answers of SciPy, statsmodels and NumPy.

With --check, writes nothing and fails if the committed answers differ.
"""

import argparse
import itertools
import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

TABLE = Path(__file__).with_name("cases.jsonl")
Case = dict[str, Any]
Array = Any
random = np.random.default_rng(1)


def case(kind: str, answers: list[Any], **inputs: Any) -> Case:
    plain = {name: np.asarray(value).tolist() for name, value in inputs.items()}
    return {"kind": kind, **plain, "answers": [float(answer) for answer in answers]}


def graded(*shape: int) -> Array:
    return random.lognormal(size=shape).round(3)


def shares(items: int, before: int, now: int) -> Array:
    chances = np.outer(random.uniform(0.4, 1, items), [1] * before + [0.7] * now)
    return (random.random(chances.shape) < chances).astype(int)


def counts() -> Iterator[Case]:
    for passed, total in [(0, 1), (1, 1), (0, 10), (10, 10), (7, 10), (515, 1319), (99990, 10**5)]:
        interval = proportion_confint(passed, total, method="wilson")
        yield case("wilson", list(interval), counts=[passed, total])
    for lost, gained in [(0, 0), (1, 0), (5, 0), (0, 6), (9, 10), (209, 152), (50600, 49400)]:
        yield case("mcnemar", [mcnemar([[1, lost], [gained, 1]]).pvalue], counts=[lost, gained])
    for table in [[[15, 10], [5, 20]], [[5, 0], [0, 5]], [[0, 4], [6, 0]], [[40, 2], [3, 55]]]:
        yield case("kappa", [cohens_kappa(table, return_results=False)], counts=np.ravel(table))
    for passed, plays in [(0, 4), (4, 4), (1, 1), (2, 4), (7, 20)]:
        for k in sorted({1, (plays + 1) // 2, plays}):
            drawn = stats.hypergeom(plays, passed, k)
            yield case("plays", [drawn.sf(0), drawn.pmf(k)], counts=[k, passed, plays])


def samples() -> Iterator[Case]:
    for first, second in [(2, 2), (2, 5), (3, 3), (30, 4)]:
        a, b = graded(first), graded(second) + 1
        yield case("t_test", [stats.ttest_ind(a, b).pvalue], a=a, b=b)
        yield case("standard_deviation", [a.std(ddof=1)], a=a)
    for p in [[0.03], [0.01, 0.04, 0.03, 0.005], [0.02, 0.02, 0.9], [0, 1, 0.6]]:
        yield case("holm", list(multipletests(p, method="holm")[1]), a=p)
    for size in [1, 2, 7, 40]:
        a, b = graded(size), [0, 0.5, 0.9, 0.95, 0.99, 1]
        yield case("quantile", list(np.quantile(a, b)), a=a, b=b)


def clustered() -> Iterator[Case]:
    for scored in [[1] * 12, [4] * 50, [3, 5], random.integers(1, 9, 25).tolist()]:
        passed = random.binomial(scored, random.beta(1, 1, len(scored)))
        episodes = np.concatenate([np.arange(n) < k for k, n in zip(passed, scored, strict=True)])
        groups = np.repeat(np.arange(len(scored)), scored)
        total, share = len(episodes), episodes.mean()
        model = OLS(episodes.astype(float), np.ones(total))
        error = model.fit(cov_type="cluster", cov_kwds={"groups": groups}).bse[0]
        ratio = stats.t.ppf(0.975, total - 1) / stats.t.ppf(0.975, len(scored) - 1)
        effective = share * (1 - share) * (ratio / error) ** 2
        size = np.clip(effective, total**2 / np.square(scored).sum(), total)
        interval = proportion_confint(share * size, size, method="wilson")
        yield case("clustered", [error, *interval], a=passed, b=scored)


def difference(rows: Array, split: int) -> Array:
    return np.nanmean(rows[:, split:], axis=1) - np.nanmean(rows[:, :split], axis=1)


def enumerated_p(rows: Array, split: int, clusters: Array) -> float:
    """Tries every arrangement, since SciPy permutes neither clusters nor unequal sides by item."""
    totals = np.zeros(1)
    for cluster in np.unique(clusters):
        block = rows[clusters == cluster]
        has_result = ~np.isnan(block).all(axis=0)
        block, before = block[:, has_result], int(has_result[:split].sum())
        columns = range(block.shape[1])
        orders = [
            [*chosen, *(column for column in columns if column not in chosen)]
            for chosen in itertools.combinations(columns, before)
        ]
        totals = np.add.outer(totals, [difference(block[:, o], before).sum() for o in orders])
        totals = totals.ravel()
    gaps = totals - difference(rows, split).sum()
    return float(min(1, 2 * min(np.mean(gaps <= 1e-9), np.mean(gaps >= -1e-9))))


def paired(kind: str, answers: list[Any], rows: Array, split: int, size: int = 1) -> Case:
    """`size` is the number of items in a cluster."""
    values = np.where(np.isnan(rows), None, rows)
    return case(kind, answers, rows=values, split=split, clusters=np.arange(len(rows)) // size)


def scipy_p(a: Array, b: Array, kind: str, resamples: float = math.inf) -> float:
    def statistic(a: Array, b: Array, axis: int) -> Array:
        return b.mean(axis=axis) - a.mean(axis=axis)

    options = {"permutation_type": kind, "n_resamples": resamples, "batch": 10**4, "rng": 1}
    return float(stats.permutation_test((a, b), statistic, **options).pvalue)


def permutations() -> Iterator[Case]:
    for rows in [graded(10, 2), graded(12, 2) * [1, 3], shares(14, 1, 1), np.ones((5, 2))]:
        yield paired("permutation", [scipy_p(rows[:, 0], rows[:, 1], "samples")], rows, 1)
    for rows, split in [(graded(1, 9), 4), (np.array([[1] * 5 + [0] * 4]), 5)]:
        p = scipy_p(rows[0, :split], rows[0, split:], "independent")
        yield paired("permutation", [p], rows, split)
    errored = shares(7, 3, 2).astype(float)
    errored[[0, 2, 5], [0, 4, 1]] = np.nan
    for rows, split, size in [
        (np.array([[1, 0]]), 1, 1),
        (shares(8, 3, 1), 3, 1),
        (shares(6, 2, 3), 2, 1),
        (shares(30, 1, 1), 1, 3),
        (shares(22, 2, 2), 2, 4),
        (graded(12, 4), 1, 3),
        (errored, 3, 1),
    ]:
        p = enumerated_p(rows, split, np.arange(len(rows)) // size)
        yield paired("permutation", [p], rows, split, size)
    for items in [16, 30, 150]:
        rows = graded(items, 2) * [1, 2]
        p = scipy_p(rows[:, 0], rows[:, 1], "samples", 10**6)
        yield paired("large_permutation", [p], rows, 1)


def bootstrap(rows: Array, split: int, size: int) -> Case:
    means = difference(rows, split).reshape(-1, size).mean(axis=1)
    found = stats.bootstrap((means,), np.mean, method="percentile", n_resamples=20000, rng=1)
    return paired("bootstrap", list(found.confidence_interval), rows, split, size)


def intervals() -> Iterator[Case]:
    for rows in [graded(5, 2), graded(40, 2)]:
        interval = stats.ttest_rel(rows[:, 1], rows[:, 0]).confidence_interval()
        yield paired("graded_interval", list(interval), rows, 1)
    for before, now in [(2, 2), (4, 3)]:
        rows = shares(30, before, now)
        means = rows.mean(axis=0)
        p = stats.ttest_ind(means[:before], means[before:]).pvalue
        yield paired("run_means", [p], rows, before)
    yield bootstrap(graded(60, 2), 1, 1)
    yield bootstrap(shares(120, 3, 2), 3, 4)
    yield bootstrap(shares(2400, 1, 1), 1, 1)


def agrees(found: Case, committed: Case) -> bool:
    """The last digits of an answer depend on the platform."""
    is_same_case = {**found, "answers": None} == {**committed, "answers": None}
    return is_same_case and bool(np.allclose(found["answers"], committed["answers"], 1e-9, 1e-15))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    is_check = parser.parse_args().check
    cases = [*counts(), *samples(), *clustered(), *permutations(), *intervals()]
    if not is_check:
        TABLE.write_text("".join(json.dumps(c, separators=(",", ":")) + "\n" for c in cases))
        return
    committed = [json.loads(line) for line in TABLE.read_text().splitlines()]
    if len(cases) != len(committed) or not all(map(agrees, cases, committed)):
        sys.exit(f"{TABLE} is stale: run this script without --check")


if __name__ == "__main__":
    main()
