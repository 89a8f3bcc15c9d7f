"""Each public call, through each interface, on default settings."""

import pickle
from functools import partial

import matplotlib.pyplot as plt
import numba
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from timing import QUIET, Row, simulate, size, timed

import petel_nb as pt
from petel_nb.studies.paper_scenarios import cubic, sigmoid_unit

LOSSES = [pt.Logistic(), pt.Squared(), pt.Huber(), pt.Expectile(0.8), pt.Quantile(), pt.Quantile(smoothing="auto")]
LOSSES += [pt.Poisson(), pt.Hinge(), pt.SmoothHinge()]


def frame(n, d, loss):
    X, y = simulate(n, d, loss)
    data = pd.DataFrame(X[:, 1:], columns=[f"x{j}" for j in range(1, d)])
    return f"y ~ {' + '.join(['1', *data])}", data.assign(y=y, group=np.arange(n) % 20, site=np.arange(n) // 10)


def summary(formula, data, loss, **units):
    return pt.petel(pt.regression(formula, data, loss=loss, **units), **QUIET).summary()


def losses():
    """The time of a step at 10,000 rows and ten columns, and of a whole small fit."""
    steps = {}
    for loss in LOSSES:
        problem = pt.regression(*simulate(10_000, 10, loss), loss=loss)
        seconds, post = timed(partial(pt.petel, problem, draws=2500, **QUIET))
        steps[loss] = 1e6 * seconds / 10_000 / post.details["thinning"]
        yield Row(f"one step, {loss!r}", "µs", steps[loss], "Logistic()", steps[LOSSES[0]], 0.5)
    for loss in LOSSES:
        seconds = timed(partial(summary, *frame(2000, 5, loss), loss))[0]
        yield Row(f"formula to summary, {loss!r}, {size(2000, 5)}", "ms", 1e3 * seconds, "the limit", 150, 1)


def bootstrap_ols(formula, data, count=30):
    """What a statsmodels user would write."""
    model, rng = smf.ols(formula, data), np.random.default_rng(0)
    rows = (rng.integers(len(data), size=len(data)) for _ in range(count))
    return [type(model)(model.endog[chosen], model.exog[chosen]).fit().params for chosen in rows]


def sizes():
    """Least squares, beside a bootstrap loop over statsmodels and beside its HC3, which gives no posterior."""
    for n, d in [(50, 1), (50, 3), (1000, 10), (5000, 30), (20_000, 100), (100_000, 3)]:
        formula, data = frame(n, d, pt.Squared())
        seconds, table = timed(partial(summary, formula, data, pt.Squared()))
        loop = 30 / timed(partial(bootstrap_ols, formula, data))[0]
        yield Row(size(n, d), "ESS/s", table["ess_bulk"].min() / seconds, "bootstrap of statsmodels", loop)
        hc3 = timed(lambda f=formula, rows=data: smf.ols(f, rows).fit(cov_type="HC3").conf_int())[0]
        yield Row(size(n, d), "ms", 1e3 * seconds, "statsmodels HC3", 1e3 * hc3)


def squared(theta, data):
    return 0.5 * (data[0] @ theta - data[1]) ** 2


def gradient(theta, data):
    return data[0] * (data[0] @ theta - data[1]).reshape(-1, 1)


def drawn(plot):
    np.ravel(plot())[0].figure.canvas.draw()
    plt.close("all")


def calls():
    """Everything else, at 2,000 rows and five columns unless the case says otherwise."""
    (formula, data), (X, y), rng = (
        frame(2000, 5, pt.Squared()),
        simulate(2000, 5, pt.Squared()),
        np.random.default_rng(0),
    )
    problem, start, median = pt.regression(formula, data), np.zeros(5), pt.Quantile()
    post, data = pt.petel(problem, **QUIET), data.assign(z=data["x1"] + 10 * rng.normal(size=2000))
    compiled, small = (numba.njit(squared), numba.njit(gradient)), pt.regression(*simulate(500, 2, median), loss=median)
    petel, betel = partial(pt.petel, **QUIET), partial(pt.betel, **QUIET)
    many, classifier = frame(100_000, 5, pt.Squared())[1], pt.PetelClassifier(random_state=0).fit(X[:, 1:], y > 0)
    towns = many.assign(town="town " + many["group"].astype(str))
    cases = {
        "regression from arrays": lambda: pt.regression(X, y),
        "regression from a formula": lambda: pt.regression(formula, data),
        "regression with a text factor, n = 100,000": lambda: pt.regression(f"{formula} + town", towns),
        "petel": lambda: petel(problem),
        "petel, normal prior": lambda: petel(problem, pt.Normal(0, 10)),
        "petel, Student prior": lambda: petel(problem, pt.StudentT(3, 0, 10)),
        "petel, prior as a function": lambda: petel(problem, lambda theta: -theta @ theta / 200),
        "petel, regularised": lambda: petel(problem, regularize=True),
        "petel, ridge": lambda: summary(formula, data, pt.Squared(ridge=0.1)),
        "petel, weights": lambda: summary(formula, data, pt.Squared(), weights=1 + data["group"]),
        "petel, 200 clusters": lambda: summary(formula, data, pt.Squared(), clusters="site"),
        "petel, 19 more dummies": lambda: summary(f"{formula} + C(group)", data, pt.Squared()),
        "petel, quantile 0.95": lambda: summary(formula, data, pt.Quantile(0.95)),
        "petel, three quantiles": lambda: summary(formula, data, pt.Quantile([0.25, 0.5, 0.75])),
        "petel, NumPy loss and gradient": lambda: petel(pt.risk(squared, (X, y), start, gradient)),
        "petel, NumPy loss alone": lambda: petel(pt.risk(squared, (X, y), start)),
        "petel, jitted loss and gradient": lambda: petel(pt.risk(compiled[0], (X, y), start, compiled[1])),
        "petel, cubic model, n = 500": lambda: petel(cubic().simulate(np.random.default_rng(0))),
        "petel, sigmoid unit, n = 500": lambda: petel(sigmoid_unit().simulate(np.random.default_rng(0))),
        "betel": lambda: betel(problem),
        "betel, NumPy moments": lambda: betel(pt.moments(gradient, (X, y), start)),
        "betel, IV": lambda: betel(pt.iv(formula, data, instruments="z + x2 + x3 + x4")),
        "gibbs, fixed rate": lambda: pt.gibbs(problem, rate=0.5, **QUIET),
        "gibbs, calibrated": lambda: pt.gibbs(problem, **QUIET),
        "gibbs, calibrated, median, n = 500, d = 2, 100 resamples": lambda: pt.gibbs(small, resamples=100, **QUIET),
        "bootstrap, pairs": lambda: pt.bootstrap(problem, **QUIET),
        "bootstrap, Bayesian": lambda: pt.bootstrap(problem, "bayesian", **QUIET),
        "scikit-learn fit and predict": lambda: pt.PetelRegressor().fit(X[:, 1:], y).predict(X[:, 1:]),
        "scikit-learn classes": lambda: classifier.predict(X[:, 1:]),
        "scikit-learn probabilities": lambda: classifier.predict_proba(X[:, 1:]),
        "summary": post.summary,
        "predict": lambda: post.predict(data),
        "predict, 100,000 new rows": lambda: post.predict(many),
        "derive": lambda: post.derive(lambda theta: theta[1] / theta[2]),
        "probability": lambda: post.probability("x1 > x2"),
        "tilting_weights": lambda: post.tilting_weights(post.estimate),
        "compare": lambda: pt.compare(first=post, second=post).table,
        "to_arviz": post.to_arviz,
        "pickle": lambda: pickle.dumps(post),
        **{
            f"plot, {kind}": partial(drawn, partial(post.plot, kind))
            for kind in ("marginals", "forest", "pairs", "traces")
        },
        "plot, fit": partial(drawn, partial(post.plot_fit, "x1")),
    }
    for case, call in cases.items():
        call()
        yield Row(case, "ms", 1e3 * timed(call, 0.2)[0])
