"""sparse_petel: its density, its sampler against enumeration, its invariances and its refusals."""

import itertools
import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import log_etel_ratio
from scipy import optimize, special, stats

import petel_nb as pt
from petel_nb.results.diagnostics import diagnose
from petel_nb.studies.sparse_scenarios import paper_example


def fit(problem, **options):
    return pt.sparse_petel(problem, **{"seed": 0, "draws": 500, "progress": False} | options)


def two_signals(n=150, d=40, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n), rng


def response_for(loss, y, rng):
    return {"real": y, "binary": y > 0, "count": rng.poisson(np.exp(y / 3))}[loss.response]


# The sampler against enumeration. Nothing here calls the library's own density or ETEL.


def batched_log_etel(G):
    """Σ log(n pᵢ) for each matrix of G (points, n, k); −∞ where Newton's method does not settle."""
    tilts = np.zeros(G.shape[:2])
    for _ in range(12):
        weighted = G.transpose(0, 2, 1) * special.softmax(tilts, axis=1)[:, None]
        step = np.linalg.solve(weighted @ G + 1e-12 * np.eye(G.shape[2]), weighted.sum(axis=2, keepdims=True))
        change = -(G @ step)[..., 0]
        tilts += change / np.maximum(change.max(axis=1, keepdims=True) / 2, 1)
    ratios = (special.log_softmax(tilts, axis=1) + np.log(G.shape[1])).sum(axis=1)
    return np.where(abs(change).max(axis=1) < 1e-4, ratios, -np.inf)


def importance_sample(X, y, log_density, rng, size=1200):
    """The mass of a density on the coefficients of X, and the variance of that estimate."""
    if not X.shape[1]:
        return np.exp(log_density(np.zeros((1, 0))))[0], 0.0
    centre, (squares,) = np.linalg.lstsq(X, y)[:2]
    proposal = stats.multivariate_t(centre, 1.5 * squares / len(y) * np.linalg.inv(X.T @ X), df=5, seed=rng)
    theta = proposal.rvs(size).reshape(size, -1)
    weights = np.exp(log_density(theta) - proposal.logpdf(theta))
    return weights.mean(), weights.var() / size


def worst_support_z(post, supports, masses, variances):
    """The largest error in a support's probability, in standard errors of the two estimates together."""
    present, exact, shares = post.draws != 0, masses / masses.sum(), variances / masses.sum() ** 2
    visits = np.stack([(present == np.isin(range(present.shape[2]), S)).all(axis=2) for S in supports], axis=2)
    assert visits.sum() == present[..., 0].size
    theirs = shares * (1 - exact) ** 2 + exact**2 * (shares.sum() - shares)
    ours = exact * (1 - exact) / np.minimum(diagnose(1.0 * visits).ess_bulk, visits[..., 0].size)
    return (abs(visits.mean(axis=(0, 1)) - exact) / np.sqrt(ours + theirs))[exact > 0.003].max()


RESIDUAL_RULES = {  # loss and score, as functions of index − y
    "smooth": (pt.Huber(1.0), lambda r: special.huber(1.0, r), lambda r: np.clip(r, -1, 1)),
    "kinked": (pt.Quantile(0.5), lambda r: abs(r) / 2, lambda r: np.sign(r) / 2),
}


@pytest.mark.filterwarnings("ignore:The posterior presses")
@pytest.mark.parametrize("kind", RESIDUAL_RULES)
def test_support_probabilities_match_enumeration(kind):
    (loss, value, score), rng, n, d = RESIDUAL_RULES[kind], np.random.default_rng(1), 50, 5
    X = (rng.normal(size=(n, d)) + 0.7 * rng.normal(size=(n, 1))) * [1, 2, 1, 0.5, 1]
    y = X @ [0.5, 0.15, 0, 0, 0] + rng.normal(size=n)
    alpha, beta, slab = 25.0, 0.2, stats.norm(0.1, 0.6)

    def mass(S):
        def log_density(theta):
            residuals = theta @ X[:, S].T - y
            etel = batched_log_etel(score(residuals)[..., None] * X[:, S]) if S else 0.0
            prior = slab.logpdf(theta).sum(axis=1) - math.log(math.comb(d, len(S))) - beta * len(S)
            return prior - alpha * value(residuals).mean(axis=1) + etel

        return importance_sample(X[:, S], y, log_density, rng)

    supports = [list(S) for k in range(4) for S in itertools.combinations(range(d), k)]
    masses, variances = np.transpose([mass(S) for S in supports])
    options = {"alpha": alpha, "beta": beta, "max_size": 3, "correction": None, "draws": 5000}
    post = fit(pt.regression(X, y, loss=loss), prior=pt.Normal(0.1, 0.6), **options)
    assert worst_support_z(post, supports, masses, variances) < 4

    sizes = np.array([len(S) for S in supports])
    for wrong in (np.sqrt(2 * np.pi) ** sizes, 0.6**sizes, special.comb(d, sizes)):  # each leaves out one constant
        assert worst_support_z(post, supports, masses * wrong, variances * wrong**2) > 6


def test_default_sampler_matches_its_own_log_density():
    rng = np.random.default_rng(2)
    X = np.column_stack([np.ones(60), rng.normal(3, [1, 10, 0.1], size=(60, 3))])
    y = X @ [1, 0.3, 0.025, 0] + rng.normal(size=60)
    post = fit(pt.regression(X, y), draws=4000)
    level = post.log_density(post.draws[0, 0])

    def mass(S):
        return importance_sample(X[:, S], y, lambda theta: post.log_density(theta @ np.eye(4)[S]) - level, rng, 5000)

    supports = [[0, *S] for k in range(4) for S in itertools.combinations((1, 2, 3), k)]
    masses, variances = np.transpose([mass(S) for S in supports])
    assert np.sort(masses)[-3] > 0.02 * masses.sum()
    assert worst_support_z(post, supports, masses, variances) < 4


# The density, point by point.

LOSSES = [
    *(pt.Squared(ridge=0.05), pt.Huber(), pt.Quantile(0.3), pt.Quantile(0.5, "auto"), pt.Expectile(0.7)),
    *(pt.Logistic(), pt.Poisson(), pt.Hinge(ridge=0.02), pt.SmoothHinge()),
]
SLABS = [
    (pt.Normal(0.2, 3), stats.norm(0.2, 3)),
    (pt.StudentT(3, 0, 2), stats.t(3, 0, 2)),
    (pt.Laplace(0, 2), stats.laplace(0, 2)),
    (pt.Uniform(-9, 7), stats.uniform(-9, 16)),
]


@pytest.mark.parametrize(("loss", "slabs"), list(zip(LOSSES, itertools.cycle(SLABS))), ids=map(repr, LOSSES))
def test_every_loss_selects_and_has_the_papers_density(loss, slabs):
    X, y, rng = two_signals(200, 12)
    units = {"weights": rng.uniform(0.5, 2, 200), "counts": rng.integers(1, 3, 200), "offset": rng.normal(0, 0.1, 200)}
    problem = pt.regression(X * ([2] + [1] * 11), response_for(loss, y, rng), loss=loss, **units)
    assert fit(problem).median_model == ("x1", "x2")

    post = fit(problem, prior=slabs[0], alpha=60, beta=1.5, correction=None)
    points = np.tile(fit(problem, prior=slabs[0]).estimate + 0.01 * (np.arange(12) < 2), (3, 1))
    points[1, 1], points[2, 5] = 0.0, 0.03

    def by_formula(theta):
        kept, tuned = theta != 0, post.problem
        prior = slabs[1].logpdf(theta[kept]).sum() - math.log(math.comb(12, int(kept.sum()))) - 1.5 * kept.sum()
        return prior - 60 * tuned.risk(theta) + log_etel_ratio(*tuned.units.totals(tuned.moments(theta)[:, kept]))

    assert_allclose(np.diff(post.log_density(points)), np.diff([by_formula(theta) for theta in points]), atol=1e-5)


def test_default_density_is_the_one_that_the_details_state():
    X, y, _ = two_signals(d=6)
    post, n = fit(pt.regression(X, y)), len(y)
    G = X[:, :2] * (y - X[:, :2] @ np.linalg.lstsq(X[:, :2], y)[0])[:, None]
    divisor = 1 + 7 / 4 * ((G @ np.linalg.pinv(G)).diagonal() ** 2).sum() / 2
    assert post.details["correction"] == f"log ETEL divided by {divisor:.3f}"
    leverages = (X[:, :2] @ np.linalg.pinv(X[:, :2])).diagonal()
    ratios = ((y - X[:, :2] @ np.linalg.lstsq(X[:, :2], y)[0]) / (1 - leverages)) ** 2 @ X**2 / (X**2).sum(axis=0)
    rms, slopes = np.sqrt((X**2).mean(axis=0)), np.linalg.lstsq(X[:, :2], y)[0]
    s = ((y - X[:, :2] @ slopes) ** 2).sum() / (n - 2)
    reach = np.sqrt(s + ((slopes * rms[:2]) ** 2).sum())
    surcharges = (1.5 * math.log(6) + 0.5 * math.log(n)) * np.maximum(ratios / s - 1.5, 0)
    assert post.details["surcharge"].endswith(f"({np.count_nonzero(surcharges)} in all)")
    assert post.details["penalty"].startswith(f"{n / s:.4g}·min_S Rₙ") and f"{reach:.4g}" in post.details["prior"]

    def by_formula(theta):
        Z, k = X[:, theta != 0], np.count_nonzero(theta)
        least, residuals = Z @ np.linalg.lstsq(Z, y)[0] - y, X @ theta - y
        own_s = np.trace(np.linalg.solve(Z.T @ Z, Z.T * least**2 @ Z)) / k
        cut = max(0, (residuals @ residuals - least @ least) / 2 / own_s - 10 - 2 * k)
        prior = stats.norm(0, reach / rms).logpdf(theta)[theta != 0].sum() - math.log(
            math.comb(6, int(k)) * 6 ** (k / 2)
        )
        return (
            prior
            - surcharges @ (theta != 0)
            - least @ least / 2 / s
            - cut
            + log_etel_ratio(Z * residuals[:, None]) / divisor
        )

    points = np.array([[1, -1, 0, 0, 0, 0], [0.9, 0, 0, 0, 0, 0], [1, -1, 0.1, 0.1, 0.1, 0.1], [1.6, -1, 0, 0, 0, 0]])
    assert_allclose(np.diff(post.log_density(points)), np.diff([by_formula(theta) for theta in points]), atol=2e-3)
    assert fit(pt.regression(X, y), max_size=2, beta=9).log_density(points[2]) == -np.inf


# Exploring.


def test_every_chain_shares_the_mass_of_twins_among_ten_thousand_columns():
    X, y, rng = two_signals(150, 10_000)
    X[:, -1] = X[:, 0] + 1e-4 * rng.normal(size=150)
    problem = pt.regression(X, y, loss=pt.Quantile())
    fit(pt.regression(X[:, :5], y, loss=pt.Quantile()))  # so that no compiling is traced
    tracemalloc.start()
    post = fit(problem, draws=1000)
    post.summary(), post.predict(X[:3]), post.probability("x1 > 0")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < problem.X.nbytes  # the dense draws would be 27 times that
    twins = post.pooled(["x1", "x10000"]).reshape(4, 1000, 2) != 0
    assert_allclose(twins.mean(axis=1), 0.5, atol=0.12)
    assert post.inclusion["x2"] == 1 and post.inclusion_summary(0.1)["error"].max() < 0.025


def test_chains_cross_between_supports_with_nothing_in_common():
    """x1 + x2 is a multiple of x3 + x4, and no other pair comes near it."""
    X, _, rng = two_signals(200, 60)
    X[:, 2], X[:, 3] = (X[:, 0] + X[:, 1] + X[:, 2]) / 3**0.5, (X[:, 0] + X[:, 1] - X[:, 2]) / 3**0.5
    post = fit(pt.regression(X, X[:, 0] + X[:, 1] + rng.normal(size=200)), draws=1000)
    first = (post.pooled(["x1", "x3"]).reshape(4, 1000, 2) != 0).mean(axis=1)
    assert first.min() > 0.15 and np.ptp(first, axis=0).max() < 0.15


def test_a_weak_third_signal_is_found_and_the_papers_settings_miss_a_strong_one():
    rng = np.random.default_rng(0)
    assert fit(paper_example(rng, signals=(2, 3, 0.3))[0]).median_model == ("x1", "x2", "x3")
    paper = {"prior": pt.Normal(0, 1), "alpha": 2 * 500**0.5, "beta": 1.2 * math.log(1000), "correction": None}
    assert fit(paper_example(rng, signals=(2, 3, 1.0))[0], **paper).inclusion["x3"] < 0.1


def test_pure_noise_gives_an_empty_model_that_still_works():
    X, _, rng = two_signals()
    post = fit(pt.regression(X, rng.normal(size=150)))
    assert post.median_model == () and not post.estimate.any() and post.top_supports()["terms"][0] == ()
    assert abs(post.predict(X[:5])["mean"]).max() < 0.05 and "inclusion" in repr(post)


def test_one_outlier_does_not_get_a_skewed_column_selected():
    X, y, _ = two_signals(200, 50)
    X[0, 7], y[0] = 20.0, y[0] + 12
    columns = X[:, [0, 1, 7]]
    theta, (squares,) = np.linalg.lstsq(columns, y)[:2]
    assert theta[2] / np.sqrt(squares / 197 * np.linalg.inv(columns.T @ columns)[2, 2]) > 7  # the ordinary z
    post = fit(pt.regression(X, y))
    assert post.median_model == ("x1", "x2") and "surcharge" in post.details
    assert (
        fit(pt.regression(X, y + 2 * X[:, 7] * (np.arange(200) > 0) + 28 * (np.arange(200) == 0))).inclusion["x8"]
        > 0.99
    )


def test_a_very_narrow_huber_loss_selects_as_the_median_does():
    X, y, _ = two_signals(200, 100)
    assert fit(pt.regression(X, y, loss=pt.Huber(0.01))).median_model == ("x1", "x2")


# Invariances.


@pytest.mark.parametrize("loss", [pt.Squared(), pt.Huber(), pt.Quantile(0.4)], ids=repr)
def test_units_and_shifts_change_nothing(loss):
    X, y, _ = two_signals()
    X, y, scales = np.column_stack([np.ones(150), X]), y + 0.5 * X[:, 2], np.resize([1, 1e8, 1e-8, 3.0], 41)
    shifts = np.where(np.arange(41) == 3, 1e6, 0.0)
    plain, changed = (
        fit(pt.regression(X, y, loss=loss)),
        fit(pt.regression(X * scales + shifts, 1e-6 * (y + 50), loss=loss)),
    )

    def moved(theta):
        theta = theta / scales
        theta[:, 0] += 50 - theta @ shifts
        return 1e-6 * theta

    points = plain.draws[0, ::25]
    points[::2, 3], points[1::2, 3] = 0.0, 0.4  # supports of two sizes
    jacobians = (points != 0) @ np.log(1e-6 / scales)
    assert np.ptp(changed.log_density(moved(points)) + jacobians - plain.log_density(points)) < 0.01
    assert_allclose(changed.inclusion, plain.inclusion, atol=0.06)


def test_counts_equal_repeated_rows_and_weights_have_no_scale():
    X, y, rng = two_signals(80, 8)
    counts, weights = rng.integers(1, 4, 80), rng.uniform(0.5, 2, 80)
    counted = fit(pt.regression(X, y, loss=pt.Huber(), counts=counts, weights=weights))
    X, y, weights = (np.repeat(values, counts, axis=0) for values in (X, y, weights))
    repeated = fit(pt.regression(X, y, loss=pt.Huber(), weights=1000 * weights))
    points = np.vstack([counted.draws[0, :5], [1, -1, 0.1, 0, 0, 0, 0, 0]])
    assert_allclose(repeated.log_density(points), counted.log_density(points), atol=1e-3)


def test_one_seed_gives_the_same_draws_on_any_number_of_threads_and_results_pickle():
    X, y, _ = two_signals()
    problem = pt.regression(X, y + 0.3 * X[:, 2], loss=pt.Quantile())
    one, three = fit(problem, threads=1), fit(problem, threads=3)
    assert_array_equal(one.draws, three.draws)
    assert not np.array_equal(one.draws, fit(problem, seed=1).draws)
    copy = pickle.loads(pickle.dumps(one))
    assert_array_equal(copy.log_density(copy.draws[0, :5]), one.log_density(one.draws[0, :5]))
    assert fit(problem, draws=7, chains=3).draws.shape == (3, 7, 40)


# The analyst's view.


@pytest.fixture(scope="module")
def survey():
    X, y, rng = two_signals(200, 4)
    frame = pd.DataFrame(X + 10, columns=["a", "b", "c", "<b>$d$"])
    frame = frame.assign(g=rng.choice(list("pqrs"), 200), h=rng.choice(list("pqr"), 200))
    return frame.assign(y=y + 1.5 * (frame["g"] == "q"))


def test_factors_enter_together_and_included_terms_stay(survey):
    post = fit(pt.regression("y ~ a + b + c + `<b>$d$` + g + h", survey), include="c", beta=0)
    present = pd.DataFrame(post.pooled() != 0, columns=post.names)
    assert present[["Intercept", "c"]].all(axis=None)
    assert present.filter(like="h[").nunique(axis=1).max() == present.filter(like="g[").nunique(axis=1).max() == 1
    assert set(post.top_supports()["terms"][0]) == {"a", "b", "g"}

    chosen = pt.regression("y ~ a + b + c + g", survey)
    least_squares = pd.Series(np.linalg.lstsq(chosen.X, chosen.y)[0], chosen.names)
    assert_allclose(post.estimate, least_squares.reindex(post.names, fill_value=0), atol=1e-8)
    assert_allclose(post.given().pooled(chosen.names).mean(axis=0)[1:], least_squares[1:], atol=0.04)
    assert_allclose(post.predict(survey[:4])["mean"], post.problem.X[:4] @ post.pooled().mean(axis=0))
    assert_allclose(post.derive("a + b").draws.ravel(), post.pooled(["a", "b"]).sum(axis=1))

    ax = post.plot_inclusion()
    ax.figure.canvas.draw()
    assert_allclose(sorted(bar.get_width() for bar in ax.patches)[-3:], 1, atol=0.01)
    assert "<b>" not in post._repr_html_() and post.plot() is not None


def test_the_estimate_respects_a_bounded_slab():
    X, y, _ = two_signals(d=3)
    post = fit(pt.regression(X, y), prior={"x1": pt.Uniform(0, 0.9)})
    assert post.pooled("x1").max() <= 0.9
    assert_allclose(post.estimate[:2], optimize.lsq_linear(X[:, :2], y, ([0, -9], [0.9, 9])).x, atol=1e-5)


def test_one_warning_for_max_size_and_none_if_it_does_not_bind():
    problem = pt.regression(*two_signals()[:2])
    with pytest.warns(pt.PetelWarning, match="presses against max_size = 1.*Raise") as caught:
        fit(problem, max_size=1)
    assert len(caught) == 1
    assert fit(problem, max_size=2).median_model == ("x1", "x2")


def test_a_run_that_falls_short_says_so(monkeypatch):
    monkeypatch.setattr("petel_nb.methods.sparse_sampling._MOST_THINNING", 1)
    X, y, _ = two_signals(120, 24)
    with pytest.warns(pt.PetelWarning, match="did not mix.*smoothing") as caught:
        fit(pt.regression(X, y, loss=pt.Quantile()), include=range(20))
    assert len(caught) == 1


def test_a_slab_that_excludes_a_signal_is_reported():
    with pytest.warns(pt.PetelWarning, match="conflict"):
        fit(pt.regression(*two_signals()[:2]), prior=pt.Uniform(0, 5))


def test_no_penalty_at_all_is_allowed():
    post = fit(pt.regression(*two_signals(d=4)[:2]), alpha=0, beta=0)
    assert post.details["penalty"] == "0·Rₙ" and post.top_supports()["terms"][0] == ()


X, Y, _ = two_signals(60, 5)
ONES = np.column_stack([np.ones(60), X])
REFUSED = {
    "clusters": (lambda: pt.regression(X, Y, clusters=np.arange(60) // 2), {}),
    "several quantiles": (lambda: pt.regression(X, Y, loss=pt.Quantile([0.3, 0.6])), {}),
    "regression": (lambda: pt.moments(lambda theta, y: y[:, None] - theta, Y, [0.0]), {}),
    "normalising constant": (lambda: pt.regression(X, Y), {"prior": lambda theta: 0.0}),
    "proper prior": (lambda: pt.regression(X, Y), {"prior": pt.Uniform(0, np.inf)}),
    "alpha": (lambda: pt.regression(X, Y), {"alpha": -1}),
    "beta": (lambda: pt.regression(X, Y), {"beta": "large"}),
    "max_size": (lambda: pt.regression(X, Y), {"max_size": 0}),
    "correction": (lambda: pt.regression(X, Y), {"correction": True}),
    "include has 'z'": (lambda: pt.regression(X, Y), {"include": ["x1", "z"]}),
    "multiple of 'x1'": (lambda: pt.regression(np.column_stack([X, 2 * X[:, 0]]), Y), {"include": [0, 5]}),
    "residual scale is zero: .* constant": (lambda: pt.regression(X, 0 * Y), {}),
    "residual scale is zero: .* exactly": (lambda: pt.regression(X, X[:, 0] - X[:, 1]), {}),
    "separation": (lambda: pt.regression(X, X[:, 0] > 0, loss=pt.Logistic()), {}),
    "zero wherever": (
        lambda: pt.regression(X, Y, loss=pt.Quantile()),
        {"include": 0, "prior": {"x1": pt.Uniform(1e6, 2e6)}},
    ),
    "too few points": (lambda: pt.regression(X, Y, loss=pt.Quantile(0.99)), {}),
    "ties": (lambda: pt.regression(ONES, np.arange(60) % 3, loss=pt.Quantile()), {}),
    "hinge's kink": (lambda: pt.regression(ONES, np.arange(60) % 4 == 0, loss=pt.Hinge()), {}),
    "4 rows, too few .* include=": (lambda: pt.regression(X[:4], Y[:4]), {"include": range(4)}),
    "single row": (lambda: pt.regression(np.column_stack([X, np.eye(60)[0]]), Y + 50 * np.eye(60)[0]), {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(message):
    problem, options = REFUSED[message]
    with pytest.raises(ValueError, match=message) as caught:
        fit(problem(), **options)
    assert "regularize" not in str(caught.value)


@pytest.mark.parametrize("seed", range(3))
def test_no_draw_lacks_one_of_many_certain_signals(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, 60))
    post = pt.sparse_petel(pt.regression(X, X[:, :30].sum(axis=1) + rng.normal(size=600)), draws=500, seed=seed)
    assert (post.inclusion[:30] == 1).all()  # each is over 20 standard errors from zero
