import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import petel_nb as pt
from petel_nb.methods.resamples import resampled_masses
from petel_nb.models.design import RankError


def line(n=200, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n), rng.normal(size=n)])
    return X, X @ [1.0, 2.0] + rng.normal(size=n) * (1 + np.abs(X[:, 1]))


@pytest.mark.parametrize(
    "prior, log_prior",
    [
        (None, np.zeros_like),
        (pt.StudentT(3, 1.5, 0.3), stats.t(3, 1.5, 0.3).logpdf),
        (pt.Uniform(1.0, 3.0), stats.uniform(1.0, 2.0).logpdf),
        (lambda theta: -0.5 * ((theta[0] - 1.6) / 0.3) ** 2, stats.norm(1.6, 0.3).logpdf),
    ],
)
def test_the_calibrated_rate_covers_by_quadrature(prior, log_prior):
    """A small skewed sample, whose resamples have posteriors that are far from normal."""
    rng = np.random.default_rng(0)
    y = rng.exponential(size=61)
    y += 1.5 - np.quantile(y, 0.75, method="inverted_cdf")
    problem = pt.regression(np.ones((61, 1)), y, loss=pt.Quantile(0.75))
    post = pt.gibbs(problem, prior, resamples=3000, seed=0)
    grid = np.r_[post.estimate, np.linspace(-2, 6, 800)]
    totals = resampled_masses(problem, "pairs", 3000, rng)[:, :61] @ np.array([problem.losses([t]) for t in grid]).T

    def coverage(rate):
        log_density = log_prior(grid) - rate * totals
        density = np.exp(log_density - log_density[:, :1])[:, 1:]
        return np.mean((density * (density <= 1)).sum(axis=1) >= 0.05 * density.sum(axis=1))

    error = 3.5 * np.sqrt(2 * 0.95 * 0.05 / 3000)
    assert post.details["converged"]
    assert abs(coverage(post.details["rate"]) - 0.95) < error < 0.95 - coverage(2 * post.details["rate"])


@pytest.mark.parametrize("rate", ["calibrated", "matched"])
@pytest.mark.parametrize("loss, power", [(pt.Squared(), 2), (pt.Huber(), 2), (pt.Quantile([0.3, 0.7]), 1)], ids=repr)
@pytest.mark.parametrize("factor", [1e-8, 1e8])
def test_a_chosen_rate_is_free_of_units(rate, loss, power, factor):
    X, y = line()
    plain = pt.gibbs(pt.regression(X, y, loss=loss), rate=rate, seed=0)
    moved = pt.gibbs(pt.regression(X * [1, 1e-3] + [0, 1e5], y * factor, loss=loss), rate=rate, seed=0)
    assert_allclose(moved.details["rate"] * factor**power, plain.details["rate"], rtol=0.005)
    assert_allclose(moved.draws[..., 1].std() / factor / 1e3, plain.draws[..., 1].std(), rtol=0.07)


@pytest.mark.parametrize("rate", ["calibrated", "matched"])
def test_copies_within_a_cluster_add_no_information(rate):
    X, y = line()
    rows = np.repeat(np.arange(200), 4)
    plain = pt.gibbs(pt.regression(X, y, loss=pt.Squared()), rate=rate, seed=0)
    copied = pt.gibbs(pt.regression(X[rows], y[rows], loss=pt.Squared(), clusters=rows), rate=rate, seed=0)
    assert_allclose(4 * copied.details["rate"], plain.details["rate"], rtol=0.005)


def test_counts_and_weights_enter_the_total_loss():
    (X, y), rng = line(), np.random.default_rng(1)
    counts, weights = rng.integers(1, 5, 200), rng.uniform(1, 9, 200)
    post = pt.gibbs(pt.regression(X, y, loss=pt.Squared(), counts=counts, weights=weights), rate=0.5, seed=0)
    points, mass = post.draws[0, :20], counts * weights / np.average(weights, weights=counts)
    assert np.ptp(post.log_density(points) + 0.5 * (points @ X.T - y) ** 2 @ mass / 2) < 1e-8


def test_draws_do_not_depend_on_threads_and_pickle():
    problem = pt.regression(*line(), loss=pt.Quantile())
    one, three = (pt.gibbs(problem, seed=0, threads=k) for k in (1, 3))
    assert_array_equal(one.draws, three.draws)
    assert pickle.loads(pickle.dumps(one)).log_density([1, 2]) == one.log_density([1, 2])


def test_a_proper_prior_allows_dependent_columns():
    X, y = line()
    X = np.column_stack([X, 2 * X[:, 1]])
    problem = pt.regression(X, y, loss=pt.Squared())
    table = pt.gibbs(problem, pt.Normal(0, 2), rate=0.5, seed=0).summary()
    covariance = np.linalg.inv(0.5 * X.T @ X + np.eye(3) / 4)
    assert np.all(np.abs(table["mean"] - covariance @ X.T @ y / 2) < 4 * table["sd"] / np.sqrt(table["ess_bulk"]))
    assert_allclose(table["sd"], np.sqrt(covariance.diagonal()), rtol=4 / np.sqrt(2 * table["ess_bulk"].min()))
    with pytest.raises(RankError):
        pt.gibbs(problem, rate=0.5)


def test_a_prior_at_odds_with_the_data_is_reported():
    problem = pt.regression(*line(), loss=pt.Squared())
    with pytest.warns(pt.PetelWarning, match="conflict"), pytest.warns(pt.PetelWarning, match="did not converge"):
        post = pt.gibbs(problem, pt.Normal(-5, 0.01), seed=0)
    assert post.details["converged"] is False


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"rate": 0}, "greater than 0"),
        ({"rate": np.nan}, "greater than 0"),
        ({"rate": "auto"}, "'calibrated', 'matched', 'laplace'"),
        ({"rate": "laplace"}, "one quantile"),
        ({"resamples": 3}, "20 or greater"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        pt.gibbs(pt.regression(*line(), loss=pt.Squared()), **arguments)


def test_problems_without_a_rate_are_refused():
    X, y = line()
    with pytest.raises(ValueError, match="seen only once"):
        pt.gibbs(pt.regression(np.c_[X, np.arange(200) == 0], y, loss=pt.Squared()), rate="matched")
    with pytest.raises(ValueError, match="betel"):
        pt.gibbs(pt.moments(lambda theta, x: x - theta, y, start=[0.0]))


def test_a_loss_given_as_a_function_is_calibrated():
    """For a mean, the calibrated rate is one over the variance. 600 resamples settle it to about 8%."""
    y = 1e3 * line(400)[1]
    post = pt.gibbs(pt.risk(lambda theta, y: (y - theta[0]) ** 2 / 2, y, start=[0.0]), resamples=600, seed=0)
    assert post.details["converged"] and post.details["prior"] == "flat"
    assert_allclose(post.details["rate"] * y.var(), 1, rtol=0.3)


def test_a_bounded_loss_gets_a_proper_prior():
    y = np.random.default_rng(0).normal(size=300)
    post = pt.gibbs(pt.risk(lambda theta, y: -np.exp(-((y - theta[0]) ** 2) / 8), y, start=[0.5]), rate=4, seed=0)
    assert "wide normal" in post.details["prior"] and np.abs(post.draws).max() < 1
    assert post.log_density([1e4]) < post.log_density([1e3]) - 100


def test_bounds_that_hold_the_estimate_are_not_called_a_prior_in_conflict():
    x = np.random.default_rng(0).normal(size=100)
    problem = pt.risk(lambda theta, x: (x - theta[0]) ** 2 / 2, x, start=[1.0], bounds=(0.2, 5))
    with warnings.catch_warnings(action="error", category=pt.PetelWarning):
        post = pt.gibbs(problem, rate=1.0, seed=0)
    assert_allclose(post.estimate, 0.2)


def test_a_heavy_tailed_prior_far_from_the_data_is_named():
    problem = pt.regression(np.ones(100), 50 + np.random.default_rng(0).normal(size=100))
    with pytest.warns(pt.PetelWarning, match="conflict about 'x1'"):
        pt.gibbs(problem, pt.StudentT(2), rate=1.0, seed=0)


@pytest.mark.parametrize("rate", [1.0, "calibrated"])
def test_a_prior_function_that_is_zero_near_the_estimate_is_named(rate):
    with pytest.raises(ValueError, match="prior is zero wherever"):
        pt.gibbs(pt.regression(*line()), lambda theta: -np.inf, rate, seed=0)
