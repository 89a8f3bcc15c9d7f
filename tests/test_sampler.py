"""The evaluator against plain NumPy, the draws against quadrature, and the sampler's promises."""

import _thread
import pickle
import threading
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import grid_around, log_posterior, worst_z
from scipy import stats

import petel_nb as pt
from petel_nb.engine.compiling import kernel
from petel_nb.engine.evaluator import evaluate
from petel_nb.engine.sweep import batch_for
from petel_nb.methods import sampling

LOSSES = [pt.Squared(), pt.Huber(1.0), pt.Expectile(0.8), pt.Quantile(0.7), pt.Quantile(0.7, smoothing=0.3)]
LOSSES += [pt.Logistic(), pt.Poisson(), pt.Hinge(), pt.SmoothHinge()]


def simulate(loss, n, d, seed=0, **units):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(n), rng.normal(size=(n, d - 1))]
    index = X @ np.full(d, 0.7 / d**0.5)
    real = index + rng.logistic(size=n) * (0.6 + 0.4 * abs(X[:, -1]))
    y = {"real": real, "binary": real > 0, "count": rng.poisson(np.exp(index))}[loss.response]
    return pt.regression(X, y, loss=loss, **units)


def assert_same_density(post, alpha, log_prior=lambda theta: 0.0):
    points = post.draws[0, ::100]
    points = np.r_[points, 2 * points - post.estimate]
    expected = np.array([log_posterior(post.problem, theta, alpha) + log_prior(theta) for theta in points])
    found, plausible = post.log_density(points), expected > expected.max() - 100
    assert_allclose((found - found[0])[plausible], (expected - expected[0])[plausible], atol=1e-5)


@pytest.mark.parametrize("loss", [*LOSSES, pt.Quantile([0.3, 0.6], ridge=0.02), pt.SmoothHinge(ridge=0.1)], ids=repr)
@pytest.mark.parametrize("units", ["plain", "weights counts", "weights counts clusters"])
def test_the_density_is_the_papers(loss, units):
    rng, n = np.random.default_rng(1), 300
    given = {"weights": rng.uniform(0.5, 2, n), "counts": rng.integers(1, 4, n), "clusters": rng.integers(70, size=n)}
    problem = simulate(loss, n, 3, **{name: given[name] for name in given if name in units})
    prior = pt.StudentT(4, 0.2, 2.0)
    post = pt.petel(problem, prior, alpha=20, correction=None, seed=0)
    assert_same_density(post, 20, lambda theta: stats.t.logpdf(theta, 4, 0.2, 2).sum())


@pytest.mark.parametrize(
    "loss, n, d, size",
    [
        (pt.Squared(), 25, 1, 400),
        (pt.Quantile(0.3), 40, 1, 4000),
        (pt.Logistic(), 80, 2, 70),
        (pt.Quantile(), 60, 2, 400),
        (pt.Hinge(ridge=0.1), 80, 2, 400),
    ],
    ids=repr,
)
def test_draws_match_quadrature(loss, n, d, size):
    problem, alpha = simulate(loss, n, d), 2 * n**0.5
    post = pt.petel(problem, pt.Normal(0, 2), alpha, correction=None, draws=5000, seed=0)
    assert_same_density(post, alpha, lambda theta: -theta @ theta / 8)
    points = grid_around(post.draws, size)
    log_density = post.log_density(points)
    assert worst_z(post.draws, points, log_density) < 4
    assert worst_z(post.draws, points, 1.3 * log_density) > 5  # a posterior 12% too narrow is caught


@pytest.mark.parametrize(
    "prior",
    [
        pt.Uniform(1.3, 3),
        pt.Normal(2, 0.001),
        pt.StudentT(2, 1.4, 0.02),
        pt.Laplace(1.5, 0.02),
        lambda theta: -(((theta - 1.5) / 1e-3) ** 2).sum(),
    ],
    ids=["support", "tight", "two modes", "laplace", "function"],
)
def test_a_prior_in_conflict_is_sampled_and_named(prior):
    with pytest.warns(pt.PetelWarning, match="conflict"):
        post = pt.petel(simulate(pt.Squared(), 400, 1), prior, seed=0)
    points = grid_around(post.draws, 4000, reach=3)
    assert worst_z(post.draws, points, post.log_density(points)) < 4


def test_a_prior_that_misses_the_hull():
    with pytest.raises(ValueError, match=r"support.*miss the convex hull"):
        pt.petel(simulate(pt.Squared(), 50, 1), pt.Uniform(100, 101), seed=0)


@kernel
def sweep_then_settle(model, work, points, out):
    """Each point's value and bound after every sweep, ending with the exact value."""
    slot = np.intp(0)
    for i in range(len(points)):
        for j in range(points.shape[1]):
            work.batch.points[0, j] = points[i, j]
        for step in range(6):
            evaluate(model, work, slot, slot + 1, step == 0, 1e-8)
            out[0, i, step], out[1, i, step] = work.batch.log_ratios[0], work.batch.errors[0]
            if work.batch.errors[0] == 0:
                break
        out[2, i, 0] = work.batch.log_ratios[0]


@pytest.mark.parametrize("loss", [*LOSSES, pt.Quantile(0.93)], ids=repr)
def test_a_sweep_never_understates_its_error(loss):
    checked = 0
    for n, d in [(120, 2), (400, 3), (1500, 8)]:
        post = pt.petel(simulate(loss, n, d, seed=n), seed=0)
        target, batch = post._density.__self__, batch_for(1, d, d)
        points = target.to_working(post.draws[0]) * np.linspace(0.5, 3, 1000)[:, None]
        out = np.zeros((3, 1000, 6))
        sweep_then_settle(target.model, target.work(batch)[0], np.ascontiguousarray(points), out)
        bounded = (out[1] > 0) & (out[1] < np.inf)
        exact = np.broadcast_to(out[2, :, :1], bounded.shape)
        assert (abs(out[0][bounded] - exact[bounded]) < out[1][bounded] + 1e-6).all()
        checked += bounded.sum()
    assert checked > 200


@pytest.mark.parametrize("n, d", [(200, 10), (500, 20)])
@pytest.mark.parametrize("correction", ["auto", None])
def test_rough_targets_mix(n, d, correction):
    table = pt.petel(simulate(pt.Quantile(), n, d), correction=correction, seed=0).summary()
    assert table["r_hat"].max() < 1.01 and table[["ess_bulk", "ess_tail"]].min().min() >= 400


def test_a_bounded_effort_warns_once(monkeypatch):
    monkeypatch.setattr(sampling, "_EFFORT_SECONDS", 0.0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pt.petel(simulate(pt.Quantile(), 400, 40), correction=None, seed=0)
    assert len(caught) == 1 and "did not mix" in str(caught[0].message) and "smoothing" in str(caught[0].message)


@pytest.mark.parametrize("loss, d", [(pt.Logistic(), 3), (pt.Quantile(), 8), (pt.Quantile([0.3, 0.6]), 2)], ids=repr)
def test_threads_do_not_change_the_draws(loss, d):
    problem = simulate(loss, 200, d)
    one, *others = (pt.petel(problem, seed=5, threads=threads).draws for threads in (1, 2, 7))
    for draws in others:
        assert_array_equal(draws, one)
    assert not np.array_equal(pt.petel(problem, seed=6).draws, one)


@pytest.mark.parametrize("draws, chains", [(1, 1), (7, 3), (1001, 1), (30, 40)])
def test_any_shape_of_draws(draws, chains):
    assert pt.petel(simulate(pt.Squared(), 100, 2), draws=draws, chains=chains, seed=0).draws.shape == (
        chains,
        draws,
        2,
    )


@pytest.mark.parametrize("loss", [pt.Quantile(0.5), pt.Squared(), pt.Huber(), pt.Quantile(0.8, "auto")], ids=repr)
def test_the_default_is_free_of_units(loss):
    engel = pt.datasets.engel()

    def interval(y_unit, x_unit):
        data = engel.assign(foodexp=engel["foodexp"] * y_unit, income=engel["income"] * x_unit)
        with warnings.catch_warnings(action="ignore"):  # one rich household has great leverage
            post = pt.petel(pt.regression("foodexp ~ income", data, loss=loss), seed=0)
        return post.interval().to_numpy() / [[y_unit], [y_unit / x_unit]]

    for units in [(1e6, 1), (1e-6, 1), (1, 1e6), (1e6, 1e-6)]:
        assert_allclose(interval(*units), interval(1, 1), rtol=1e-4)


def test_a_result_pickles_with_its_density():
    post = pt.petel(simulate(pt.Huber(), 100, 2), prior=lambda theta: -theta @ theta / 50, seed=0)
    copy = pickle.loads(pickle.dumps(post))
    assert_allclose(copy.log_density(post.draws[0, :5]), post.log_density(post.draws[0, :5]))


def test_progress_is_shown_on_request(capsys):
    problem = simulate(pt.Squared(), 100, 2)
    pt.petel(problem, seed=0, progress=False)
    assert "sampling" not in capsys.readouterr().err
    pt.petel(problem, seed=0, progress=True)
    assert "sampling" in capsys.readouterr().err


def test_ctrl_c_ends_the_run_and_its_threads():
    problem, before = simulate(pt.Logistic(), 20_000, 5), set(threading.enumerate())
    pt.petel(problem, draws=10)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        pt.petel(problem, draws=5_000_000, progress=False)  # many minutes of work
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


def test_a_large_array_is_read_in_place_and_left_writeable():
    X = np.ones((900_000, 10))
    problem = pt.regression(X, np.arange(len(X)))
    assert np.shares_memory(problem.X, X) and X.flags.writeable and not problem.X.flags.writeable
