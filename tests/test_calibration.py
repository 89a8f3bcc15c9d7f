"""Default intervals cover in small samples, and the same check fails for intervals a fifth shorter."""

import warnings

import numpy as np
import pytest

import petel_nb as pt
from petel_nb.studies.grid_scenarios import Cell


@pytest.mark.parametrize(
    "cell",
    [Cell("squared", 60, 3, "unequal"), Cell("logistic", 120, 4, "normal"), Cell("median", 80, 3, "t3")],
    ids=repr,
)
def test_default_intervals_cover(cell):
    records = pt.coverage(cell.scenario(100_000), pt.petel, 250, seed=1, workers=1, progress=False).records
    middle, half = (records["upper"] + records["lower"]) / 2, records["length"] / 2

    def covers(factor):
        """Whether coverage is between 95% and 97.5%, give or take three Monte Carlo errors."""
        shares = (abs(records["truth"] - middle) <= factor * half).groupby(records["replicate"]).mean()
        error = np.sqrt(0.95 * 0.05 / len(records))
        return 0.95 - 3 * error <= shares.mean() <= 0.975 + 3 * error

    assert covers(1.0) and not covers(0.8)


def test_the_correction_does_not_depend_on_the_seed():
    problem = Cell("Poisson", 80, 3, "overdispersed").simulate(np.random.default_rng(0))
    first, second = pt.petel(problem, seed=1), pt.petel(problem, seed=2)
    np.testing.assert_array_equal(first.log_density(first.draws[0, :20]), second.log_density(first.draws[0, :20]))


def test_a_quantile_intercept_covers_with_skewed_noise():
    """Its bias is of order d/n. Without the shift the same posterior fails this check."""
    n, d, replicates, hits = 150, 8, 100, []
    for rng in np.random.default_rng(5).spawn(replicates):
        X = np.c_[np.ones(n), rng.normal(size=(n, d - 1))]
        post = pt.petel(pt.regression(X, rng.exponential(size=n), loss=pt.Quantile(0.5)), draws=500, seed=rng)
        target = post._density.__self__
        low, high = post.interval().iloc[0]
        hits.append([low < np.log(2) - move < high for move in (0, (target.fit.estimate - target.origin)[0])])
    shifted, unshifted = np.mean(hits, axis=0)
    assert unshifted < 0.95 - 3 * np.sqrt(0.95 * 0.05 / replicates) < shifted


@pytest.mark.parametrize("levels", [0.8, [0.3, 0.7]])
def test_a_corrected_quantile_reports_the_exact_problem(levels):
    problem = Cell("median", 200, 3, "skewed").simulate(np.random.default_rng(0))
    problem = pt.regression(problem.X, problem.y, loss=pt.Quantile(levels))
    post, plain = pt.petel(problem, seed=0), pt.petel(problem, correction=None, seed=0)
    assert "kinks rounded" in post.details["correction"] and post.problem.loss == problem.loss
    np.testing.assert_array_equal(post.estimate, plain.estimate)
    np.testing.assert_array_equal(
        post.tilting_weights(post.estimate + 0.02), plain.tilting_weights(post.estimate + 0.02)
    )


def test_a_heap_near_the_quantile_does_not_draw_the_interval():
    truth, hits = 1.0364, []  # the normal's 0.85 quantile; seven tenths of the responses are censored below it
    for rng in np.random.default_rng(6).spawn(100):
        X = np.c_[np.ones(300), rng.normal(size=(300, 2))]
        problem = pt.regression(X, np.maximum(rng.normal(size=300), truth - 0.55), loss=pt.Quantile(0.85))
        low, high = pt.petel(problem, draws=500, seed=rng).interval().iloc[0]
        hits.append(low < truth < high)
    assert np.mean(hits) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(hits))


@pytest.mark.parametrize("distance, rounded", [(-0.5, True), (1, True), (7, False)])
def test_only_a_bound_far_from_the_data_stops_the_rounding(distance, rounded):
    problem = Cell("median", 1000, 3, "normal").simulate(np.random.default_rng(0))
    free = pt.petel(problem, seed=0)
    low = free.estimate[1] + distance * free.pooled()[:, 1].std()
    with warnings.catch_warnings(action="ignore"):
        post = pt.petel(problem, {problem.names[1]: pt.Uniform(low, np.inf)}, seed=0)
    assert ("kinks rounded" in post.details["correction"]) == rounded and post.pooled()[:, 1].min() >= low
