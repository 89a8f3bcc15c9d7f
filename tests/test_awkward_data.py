"""Awkward data, all the way through the methods. Each remedy that a message names is tried, and must work."""

import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fitting import CASES, KINDS, METHODS, cases, fit, run, sample, scores, squared
from numpy.testing import assert_allclose, assert_array_equal
from oracle import log_etel_ratio, worst_z
from scipy.optimize import minimize_scalar
from scipy.special import expit, logsumexp

import petel_nb as pt
from petel_nb.methods.hull import regularised
from petel_nb.models.minimiser import minimise

X, Y = sample()
N, LINE = len(Y), X @ [1.0, 1.0, -1.0]
FIRST = 1.0 * (np.arange(N) == 0)
ETEL = ["petel", "betel"]
WILD = LINE + np.random.default_rng(0).permutation(np.tan(np.pi * np.linspace(-0.49, 0.499, N)))  # Cauchy quantiles
pytestmark = pytest.mark.filterwarnings("error::petel_nb.PetelWarning", "error::RuntimeWarning")


@contextmanager
def warned(text=""):
    """One of the warnings given has this text; others are allowed. With no text, all are ignored."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", pt.PetelWarning)
        yield
    assert not text or any(text in str(item.message) for item in caught)


def holds(post, truth, level=0.999):
    lower, upper = post.interval(level).to_numpy().T
    return np.all((lower < truth) & (truth < upper))


# ---- Containers, names and missing values


@pytest.mark.parametrize("case", cases(only="petel iv moments", without="regularised"))
def test_types_of_array_give_the_same_draws(case):
    whole, y = np.round(8 * X), np.round(8 * Y)
    whole[:, 0] = 1
    clean, locked = fit(case, whole, y), np.repeat(whole, 2, axis=0)[::2]
    locked.flags.writeable = False
    for design, response in [(whole.astype("int8"), y.astype("float32")), (locked, y.tolist())]:
        assert_array_equal(fit(case, design, response).draws, clean.draws)


@pytest.mark.parametrize("method", METHODS)
def test_an_untidy_table_gives_the_draws_of_a_tidy_one(method):
    name = "<b>größe</b> in $"
    tidy = pd.DataFrame({"y": Y, name: X[:, 1], "g": list("ab") * (N // 2), "w": 1.0 + np.arange(N) % 3})
    untidy = pd.concat([tidy[:50], pd.DataFrame({"y": [0.0, np.nan]}), tidy[50:]]).convert_dtypes()
    untidy["g"] = pd.Categorical(untidy.g, categories=["unused", "a", "b"])
    formula = f"y ~ `{name}` + g"
    clean = run(method, pt.regression(formula, tidy, weights="w"))
    for table in (untidy, pl.from_pandas(untidy)):
        with pytest.warns(pt.PetelWarning, match="Dropped 2 of 122") as caught:
            post = run(method, pt.regression(formula, table, weights="w"))
        assert len(caught) == 1 and "<b>größe" not in post._repr_html_() and name in repr(post)
        assert_array_equal(post.draws, clean.draws)
    assert_allclose(post.predict(tidy[7:8]), clean.predict()[7:8])
    with pytest.raises(ValueError, match="unseen level 'unused'"):
        post.predict(tidy.assign(g="unused"))


@pytest.mark.parametrize("loss", [pt.Logistic(), pt.Hinge(), pt.SmoothHinge()], ids=repr)
def test_any_two_labels_give_the_same_draws(loss):
    clean = run("petel", pt.regression(X, 1.0 * (Y > 1), loss))
    for negative, positive in [(-1, 1), (False, True), ("no", "yes")]:
        post = run("petel", pt.regression(X, np.where(Y > 1, positive, negative), loss))
        assert_array_equal(post.draws, clean.draws)
        assert f"positive class: {positive}" in repr(post)


@pytest.mark.parametrize("kind", ["arrays", "iv", "risk", "moments"])
def test_spoilt_arrays_are_refused(kind):
    for design, y, options, message in [
        (X, np.where(FIRST, np.nan, Y), {}, "NaN"),
        (X, np.where(FIRST, np.inf, Y), {}, "infinity"),
        (X[:0], Y[:0], {}, "no rows"),
        (X, Y, {"weights": FIRST[1:]}, "weights has 119 rows"),
        (X, Y, {"weights": -FIRST}, "weights must be 0 or greater"),
        (X, Y, {"counts": -FIRST}, "counts must be 0 or greater"),
    ]:
        with pytest.raises(ValueError, match=message):
            KINDS[kind](design, y, **options)


@pytest.mark.parametrize("method", ["petel", "sparse"])
def test_a_negative_alpha_is_refused(method):
    with pytest.raises(ValueError, match=r"alpha.*0 or greater"):
        run(method, pt.regression(X, Y), alpha=-1)


# ---- Too little data


@pytest.mark.parametrize("case", cases(without="sparse"))
def test_too_few_units(case):
    with pytest.raises(ValueError, match="3 clusters for 3 moments"):
        fit(case, X, Y, clusters=np.arange(N) % 3)
    with warned("only 14 clusters for 3 moments"):
        fit(case, X, Y, clusters=np.arange(N) % 14)


def test_selection_is_the_remedy_for_more_columns_than_rows():
    wide = np.c_[X, np.random.default_rng(1).normal(size=(N, 200))]
    with pytest.raises(ValueError, match=r"120 rows for 203 moments.*sparse_petel"):
        fit("arrays petel", wide, Y)
    assert fit("arrays sparse", wide, Y).median_model == ("x1", "x2", "x3")


@pytest.mark.parametrize("method", METHODS)
def test_a_thin_tail(method):
    with pytest.raises(ValueError, match="tail holds too few points"):
        run(method, pt.regression(X[:50], Y[:50], pt.Quantile(0.99)))
    with warned():
        assert np.isfinite(run(method, pt.regression(X[:50, :1], Y[:50], pt.Quantile(0.9))).draws).all()


def regularised_log_ratio(g, mass, variance):
    """Kim, MacEachern and Peruggia's log ratio for one moment, with a pseudo-sample centred on the moment's mean."""

    def q(multiplier):
        return multiplier * g.mean() + multiplier**2 * variance / 2

    def log_c(multiplier):
        return logsumexp([*(multiplier * g), np.log(mass) + q(multiplier)]) - np.log(len(g) + mass)

    multiplier = minimize_scalar(log_c, tol=1e-12).x
    return multiplier * g.sum() + q(multiplier) - (len(g) + 1) * log_c(multiplier)


@pytest.mark.parametrize("method", ETEL)
def test_regularising_three_rows_gives_a_proper_posterior_beyond_the_hull(method):
    y = np.array([1.0, 2.0, 4.0])
    problem = pt.regression(np.ones(3), y)
    with warned("only 3 rows"):
        post = METHODS[method](problem, regularize=True, seed=0)
    grid = np.linspace(-150, 150, 30_001)[:, None]
    density = post.log_density(grid)
    assert density[[0, -1]].max() < density.max() - 30  # the tails have died away, far outside the hull
    assert post.probability("x1 < 1") > 0.01 and log_etel_ratio(0.99 - y[:, None]) == -np.inf
    assert worst_z(post.draws, grid, density) < 4 < worst_z(post.draws, grid, 1.5 * density)


def test_the_regularised_density_is_the_published_one():
    y, thetas, prior = np.array([1.0, 2.0, 4.0, 4.5, 7.0, 7.5]), np.array([-3, 0.5, 3, 6, 12]), pt.Uniform(-20, 20)
    post = run("regularised", pt.regression(np.ones(6), y), prior=prior, correction=None)
    fitted = minimise(post.problem)
    pseudo = regularised(post.problem, fitted)[1]
    assert_allclose([pseudo.mass, pseudo.covariance.item()], [np.log(6), y.var()], rtol=1e-5)
    expected = [regularised_log_ratio(theta - y, np.log(6), y.var()) for theta in thetas]
    assert np.ptp(post.log_density(thetas[:, None]) - expected) < 1e-5


# ---- Rank, rare levels and separation


@pytest.mark.parametrize("case", cases(without="sparse"))
def test_dependent_columns_are_named(case):
    custom = case.startswith(("risk", "moments"))
    for column, named, anonymous in [(2 * X[:, 1], "'x4' is a multiple of 'x2'", "2"), (X[:, 0] * 5, "constant", "1")]:
        with pytest.raises(ValueError, match=rf"(along 'theta{anonymous}', 'theta4'|collinear)" if custom else named):
            fit(case, np.c_[X, column], Y)


@pytest.mark.parametrize("method", ["petel", "betel", "gibbs", "bootstrap"])
def test_a_ridge_is_a_remedy_for_dependent_columns(method):
    problem = pt.regression(np.c_[X, 2 * X[:, 1]], Y, pt.Squared(ridge=0.01))
    arguments = {"gibbs": {"rate": 0.4}, "bootstrap": {}}.get(method, {"regularize": True})
    if arguments:
        with pytest.raises(ValueError, match=rf"columns.*{next(iter(arguments))}="):
            run(method, problem)
    slope = run(method, problem, **arguments).derive("x2 + 2 * x4")
    assert_allclose(slope.interval(), fit("arrays petel", X, Y).interval()[1:2], atol=0.1)


@pytest.mark.parametrize("case", ["formula petel", "formula betel", "median petel", "huber petel", "iv betel"])
def test_a_level_seen_once(case):
    kind, method = case.split()
    problem = KINDS[kind](np.c_[X, FIRST], Y)
    with pytest.raises(ValueError, match=r"'[xz]4' rests on a single row.*regularize=True"):
        run(method, problem)
    with warned("row 0 all but decides"):
        post = run(method, problem, regularize=True)
    lengths, without = (np.diff(result.interval()).ravel() for result in (post, fit(case, X[1:], Y[1:])))
    assert_allclose(lengths[:3], without, rtol=0.25)  # the other coefficients are much as if the row were dropped
    assert lengths[3] > 0.8 * 2 * 1.96 * np.std(Y - LINE)  # and this one is no surer than one row allows


def test_a_level_seen_once_is_covered_after_regularising():
    def simulate(rng):
        return pt.iv(design := np.c_[X[:, :2], FIRST], rng.normal(size=N), design)

    study = pt.coverage(pt.Scenario("once", simulate, {"x3": 0.0}), METHODS["regularised"], 40, workers=1)
    assert study.table.coverage.item() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 40)


def test_the_bayesian_bootstrap_is_a_remedy_for_a_rare_level():
    problem = pt.regression(np.c_[X, np.arange(N) < 4], Y, pt.Huber())
    with pytest.warns(pt.PetelWarning, match='no minimiser.*kind="bayesian"'):
        run("bootstrap", problem)
    assert run("bootstrap", problem, kind="bayesian").details["resamples with no minimiser"] == 0


def test_a_level_within_one_cluster():
    problem = pt.regression(np.c_[X, np.arange(N) < 3], Y, clusters=np.arange(N) // 3)
    with pytest.raises(ValueError, match="'x4' rests on a single cluster"):
        run("petel", problem)
    assert holds(run("petel", problem, regularize=True), [1, 1, -1, 0])


@pytest.mark.parametrize(("case", "message"), [("risk petel", "level seen once"), ("moments betel", "are zero")])
def test_a_level_seen_once_in_a_function(case, message):
    with pytest.raises(ValueError, match=message):
        fit(case, np.c_[X, FIRST], Y)


@pytest.mark.parametrize("method", METHODS)
def test_a_ridge_is_a_remedy_for_separation(method):
    y = X[:, 1] > 0
    with pytest.raises(ValueError, match=r"predicted perfectly.*'x2'.*Logistic\(ridge=0.01\)"):
        run(method, pt.regression(X, y, pt.Logistic()))
    assert run(method, pt.regression(X, y, pt.Logistic(ridge=0.01))).probability("x2 > 2") > 0.99


def test_a_ridge_or_bounds_are_remedies_for_separation_in_a_function():
    def logistic(ridge, **options):
        def loss(theta, data):
            return np.logaddexp(0, -np.sign(data) * theta[0] * data) + ridge * theta[0] ** 2 / 2

        return pt.risk(loss, X[:, 1], [0.0], **options)

    with pytest.raises(ValueError, match="separable"):
        run("petel", logistic(0))
    built_in = run("petel", pt.regression(X[:, 1], X[:, 1] > 0, pt.Logistic(ridge=0.01)))
    assert_allclose(run("petel", logistic(0.01)).interval(), built_in.interval(), rtol=0.02)
    with pytest.raises(ValueError, match="bounds"):
        run("petel", logistic(0, bounds=(-5, 5)))
    assert run("petel", logistic(0, bounds=(-5, 5)), regularize=True).probability("theta1 > 0") > 0.99


@pytest.mark.parametrize("loss", [pt.Logistic, pt.Poisson])
@pytest.mark.parametrize("method", ["petel", "betel", "gibbs", "bootstrap"])
def test_a_rare_level_of_zeros(method, loss):
    site = np.where(np.arange(N) < 4, "rare", np.resize(["a", "b"], N))
    events = np.random.default_rng(1).random(N) < expit(X[:, 1])
    data = pd.DataFrame({"y": 1 * (events & (site != "rare")), "x": X[:, 1], "site": site})
    with pytest.raises(ValueError, match=r"0 in all 4 rows.*site\[T.rare\].*ridge=0.01.*merge"):
        run(method, pt.regression("y ~ x + site", data, loss()))
    with warned():
        assert run(method, pt.regression("y ~ x + site", data, loss(ridge=0.01))).probability("x > 0") > 0.95
    assert run(method, pt.regression("y ~ x + site", data.replace("rare", "a"), loss())).probability("x > 0") > 0.95


# ---- No noise, ties and wild values


@pytest.mark.parametrize("case", CASES)
def test_no_noise(case):
    for y in (LINE, np.ones(N)):
        with pytest.raises(ValueError, match="residual scale is zero"):
            fit(case, X, y)


@pytest.mark.parametrize("method", METHODS)
def test_a_line_and_one_outlier(method):
    for loss in (pt.Huber(), pt.Huber(1.0)):
        with pytest.raises(ValueError, match="residual scale is zero"):
            run(method, pt.regression(X, LINE + 10 * FIRST, loss))


def test_a_width_is_the_remedy_when_most_rows_are_exact():
    y = np.where(np.arange(N) % 3, LINE, Y)
    with pytest.raises(ValueError, match="give a number for delta="):
        fit("huber petel", X, y)
    assert holds(run("petel", pt.regression(X, y, pt.Huber(1.0))), [1, 1, -1])


def heaped(kind, rng, n=400):
    """Responses that have nothing to do with the column, so that every slope is zero."""
    x, noise = rng.normal(size=(2, n))
    y, tau = (np.maximum(noise + 0.496, 0), 0.2) if kind == "zeros" else (np.clip(np.round(3 + noise), 1, 5), 0.5)
    return np.c_[np.ones(n), x], y, tau


@pytest.mark.parametrize("kind", ["zeros", "five points"])
@pytest.mark.parametrize("method", METHODS)
def test_ties(method, kind):
    design, y, tau = heaped(kind, rng := np.random.default_rng(0))
    with pytest.raises(ValueError, match=r'too many ties.*smoothing="auto"'):
        run(method, pt.regression(design, y, pt.Quantile(tau)))
    smoothed = pt.regression(design, y, pt.Quantile(tau, smoothing="auto"))
    jittered = pt.regression(design, y + rng.uniform(-0.5, 0.5, len(y)), pt.Quantile(tau))
    for problem in (smoothed, jittered):
        lower, upper = run(method, problem).interval(0.999).loc["x2"]
        assert lower <= 0 <= upper


@pytest.mark.parametrize("kind", ["zeros", "five points"])
def test_a_smoothed_quantile_of_tied_responses_covers(kind):
    def simulate(rng):
        design, y, tau = heaped(kind, rng)
        return pt.regression(design, y, pt.Quantile(tau, smoothing="auto"))

    study = pt.coverage(pt.Scenario(kind, simulate, {"x2": 0.0}), pt.petel, 60, workers=1)
    assert study.table.coverage.item() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 60)


def test_a_heap_that_the_estimate_just_clears_is_refused():
    """The true quantile is zero for every x. In about 40% of samples the fitted one lifts clear of the zeros."""
    messages = []
    for rng in np.random.default_rng(0).spawn(20):
        x, noise = rng.normal(size=(2, 400))
        with pytest.raises(ValueError, match="too many ties") as caught:
            pt.petel(pt.regression(np.c_[np.ones(400), x], np.maximum(x / 2 + noise + 0.555, 0), pt.Quantile(0.2)))
        messages.append(str(caught.value))
    assert any("may well be" in message for message in messages)


def test_smoothing_works_when_most_responses_are_zero():
    y = np.maximum(Y - np.quantile(Y, 0.8), 0) * (np.arange(N) % 2)
    with pytest.raises(ValueError, match="too many ties"):
        fit("median petel", X, y)
    with pytest.raises(ValueError, match="residual scale is zero"):
        fit("huber petel", X, y)
    post = run("petel", pt.regression(X, y, pt.Quantile(0.5, smoothing="auto")))
    assert 0.001 < post.problem.loss.smoothing < 0.1 and abs(post.draws).max() < 0.02


@pytest.mark.parametrize("case", cases(without="median smoothed huber sparse"))
def test_cauchy_noise_is_reported(case):
    y = WILD
    with warned("A few points carry the answer"):
        assert np.isfinite(fit(case, X, y).draws).all()


def test_selection_reports_wild_responses():
    with warned("A few points carry the answer"):
        fit("arrays sparse", X, WILD + 50 * LINE)


@pytest.mark.parametrize("case", cases(only="median smoothed huber"))
def test_a_robust_loss_is_the_remedy_for_cauchy_noise(case):
    post = fit(case, X, WILD)
    assert holds(post.derive("x2"), 1.0) and post.summary()["sd"].max() < 0.5


@pytest.mark.parametrize("case", cases(without="risk moments sparse"))
def test_a_point_of_huge_leverage_is_named(case):
    with warned("row 0 all but decides"):
        assert np.isfinite(fit(case, X + np.outer(FIRST, [0, 1000, 0]), Y).draws).all()


# ---- Priors and the user's functions


@pytest.mark.parametrize("case", cases(only="formula iv risk moments", without="bootstrap sparse"))
def test_a_tight_prior_elsewhere_is_sampled_and_reported(case):
    kind, method = case.split()
    problem = KINDS[kind](X, Y)
    with pytest.warns(pt.PetelWarning, match="prior and the data conflict"):
        post = run(method, problem, prior={problem.names[1]: pt.Normal(0, 0.001)})
    assert_allclose(post.summary().iloc[1][["mean", "sd"]], [0, 0.001], atol=2e-4)


@pytest.mark.parametrize("case", ["arrays petel", "arrays betel", "iv betel", "risk petel", "moments betel"])
def test_regularising_is_a_remedy_for_a_prior_that_misses_the_hull(case):
    kind, method = case.split()
    problem, prior = KINDS[kind](np.ones((5, 1)), np.arange(1.0, 6)), pt.Uniform(6, 7)
    with pytest.raises(ValueError, match=r"miss the convex hull.*regularize=True"):
        run(method, problem, prior=prior)
    with warned("conflict"):
        post = run(method, problem, prior=prior, regularize=True)
    grid = np.linspace(6.0005, 6.9995, 1000)[:, None]
    assert worst_z(post.draws, grid, post.log_density(grid)) < 4


def test_a_prior_is_the_remedy_for_an_irrelevant_instrument():
    problem = pt.iv(X[:, :2], Y, np.c_[X[:, 0], np.random.default_rng(5).normal(size=N)])
    with pytest.warns(pt.PetelWarning, match="prior's width matters"):
        assert np.diff(run("betel", problem).interval().loc["x2"]) > 5
    assert np.diff(run("betel", problem, prior=pt.Normal(1, 1)).interval().loc["x2"]) < 5


def test_a_gradient_or_centring_is_the_remedy_for_a_far_column():
    far = X + np.array([0, 1e7, 0])
    with pytest.raises(ValueError, match="centre them or give a gradient"):
        run("petel", pt.risk(squared, (far, Y), np.zeros(3)))
    centred = run("petel", pt.risk(squared, (X, Y), np.zeros(3)))
    assert_allclose(fit("risk petel", far, Y).interval()[1:], centred.interval()[1:], atol=0.05)


@pytest.mark.parametrize("case", cases(only="risk moments"))
def test_a_function_that_fails_after_the_problem_is_built(case):
    kind, method = case.split()
    fault = []

    def spoilt(function):
        return lambda theta, data: fault[0](function(theta, data)) if fault else function(theta, data)

    def raises(values):
        raise KeyError("mine")

    start = np.zeros(3)
    risk = kind == "risk"
    problem = (
        pt.risk(spoilt(squared), (X, Y), start, spoilt(scores)) if risk else pt.moments(spoilt(scores), (X, Y), start)
    )
    for fault[:], error, message in [
        ([raises], KeyError, "mine"),
        ([lambda values: values * np.nan], ValueError, "gave NaN"),
        ([lambda values: values[1:]], ValueError, "must return an array of shape"),
    ]:
        with pytest.raises(error, match=message):
            run(method, problem)


@pytest.mark.parametrize("method", ["petel", "betel"])
def test_a_hinge_with_a_whole_class_on_its_kink(method):
    rng = np.random.default_rng(0)
    design, rare = np.c_[np.ones(200), rng.normal(size=200)], rng.random(200) < 0.3
    with pytest.raises(ValueError, match=r"too many ties.*SmoothHinge"):
        run(method, pt.regression(design, rare, pt.Hinge()))
    assert np.isfinite(run(method, pt.regression(design, rare, pt.SmoothHinge())).draws).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_row_of_zeros_does_not_move_a_quantile():
    design, y = X * ~FIRST.astype(bool)[:, None], 1e10 * Y
    whole, rest = (run("petel", pt.regression(design[k:], y[k:], pt.Quantile(0.4))) for k in (0, 1))
    assert_allclose(whole.estimate, rest.estimate, rtol=1e-7)
