"""What a posterior does after the fit, on made-up draws whose answers are known."""

import io
import pickle
import tracemalloc

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import petel_nb as pt

AWKWARD = ["<b>a</b>", r"$\frac$", "_é / 2"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def normal_posterior(problem=None, names=AWKWARD, draws=250, **options):
    names = problem.names if problem else names
    centre = np.arange(len(names)) / 10
    values = np.random.default_rng(0).normal(centre, 0.1, size=(4, draws, len(names)))
    return pt.Posterior(values, names=names, estimate=centre, method="Test", problem=problem, **options)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    columns = {"x": rng.normal(size=60), "z": rng.normal(size=60), "g": rng.choice(AWKWARD, 60)}
    columns |= {"k": rng.integers(1, 4, 60), "y": rng.poisson(3, 60), "b": rng.choice(["no", "<i>yes"], 60)}
    return pd.DataFrame(columns, index=np.arange(60)[::-1] + 100)


def test_summary_is_that_of_numpy():
    post = normal_posterior()
    pooled, table = post.draws.reshape(-1, 3), post.summary(0.8)
    assert_allclose(table[["lower", "upper"]].T, np.quantile(pooled, [0.1, 0.9], axis=0))
    assert_allclose(table[["mean", "sd"]].T, [pooled.mean(axis=0), pooled.std(axis=0, ddof=1)])
    assert_array_equal(post.draws, normal_posterior().draws)


def test_display_escapes_and_truncates():
    page = normal_posterior(details={"prior": "<script>"})._repr_html_()
    assert "<b>" not in page and "<script>" not in page and "&lt;b&gt;a" in page
    wide = repr(normal_posterior(names=[f"x{j}" for j in range(300)], draws=10))
    assert wide.count("\n") < 50 and "260 more" in wide


def test_log_density_takes_points_batches_and_names():
    post = normal_posterior(names=["a", "b"], density=lambda theta: theta @ [1.0, 10.0])
    assert post.log_density([1, 2]) == post.log_density({"b": 2, "a": 1}) == 21.0
    assert post.log_density(pd.Series({"b": 2, "a": 1})) == 21.0
    assert_array_equal(post.log_density(np.ones((3, 4, 2))), np.full((3, 4), 11.0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda post: post.interval(95), "write 0.95"),
        (lambda post: post.log_density([0, 0, 0]), "no density"),
        (lambda post: post.predict(), "regression"),
        (lambda post: post.tilting_weights([0, 0, 0]), "petel"),
        (lambda post: post.derive(lambda theta: theta["q"]), "no parameter 'q'"),
        (lambda post: post.derive("q + 1"), "back quotes"),
        (lambda post: post.derive(lambda theta: np.nan), "NaN"),
        (lambda post: post.derive(lambda theta: None), "must return numbers"),
        (lambda post: post.derive(lambda theta: theta[theta > 0]), "equally many"),
        (lambda post: post.probability(lambda theta: theta[0]), "true or false"),
        (lambda post: post.probability(True), "function of theta"),
        (lambda post: post.across_quantiles(0), "several quantiles"),
        (lambda post: post.ellipse().boundary(), "two parameters"),
        (lambda post: post.ellipse().contains([0, 0]), "one value for each"),
        (lambda post: post.ellipse([0, 0]), "flat"),
        (lambda post: post.plot("violin"), "kind must be"),
        (lambda post: post.plot(x="a"), "no option 'x'"),
        (lambda post: post.plot("marginals", ax=plt.subplots()[1]), "needs 3 Axes"),
        (lambda post: pt.compare(post, post.summary()), "DataFrame"),
        (lambda post: pt.compare(), "nothing"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(normal_posterior())


def test_derive_keeps_chains_and_protects_the_draws():
    def spoil(theta):
        theta *= 2
        return theta[["_é / 2", 0]]

    post = normal_posterior()
    derived = post.derive(spoil)
    assert_array_equal(derived.draws, 2 * normal_posterior().draws[..., [2, 0]])
    assert_array_equal(post.draws, normal_posterior().draws)
    assert_allclose(derived.estimate, [0.4, 0])
    assert post.probability("`_é / 2` > `<b>a</b>`") == np.mean(post.draws[..., 2] > post.draws[..., 0])


@pytest.mark.parametrize("transform", [[[1e-8, 0], [0, 1e8]], [[1, 0], [-1e9, 1]]])
def test_the_ellipse_ignores_units_and_shifts(transform):
    post, points = normal_posterior(names=["a", "b"]), np.random.default_rng(2).normal(size=(20, 2))
    moved = pt.Posterior(post.draws @ transform, names=post.names, estimate=[0, 0], method="Test")
    assert_allclose(moved.ellipse().distance(points @ transform), post.ellipse().distance(points), rtol=1e-5)
    assert_allclose(post.ellipse(level=0.8).radius ** 2, stats.chi2(2).ppf(0.8))


def test_prediction_uses_the_link_the_offset_and_the_labels(data):
    post = normal_posterior(pt.regression("y ~ x", data, pt.Poisson(), offset="log(k)"))
    rates = data.k.to_numpy() * np.exp(post.pooled()[:, :1] + post.pooled()[:, 1:] * data.x.to_numpy())
    table = post.predict(data, level=0.5)
    assert_array_equal(table.index, data.index)
    assert_allclose(table[["lower", "upper"]].T, np.quantile(rates, [0.25, 0.75], axis=0))
    assert_allclose(table["mean"], rates.mean(axis=0))
    assert_allclose(post.predict(scale="index")["mean"], np.log(rates).mean(axis=0))
    assert_allclose(post.predict(pl.DataFrame(data[["x", "k"]].to_dict("list")), level=0.5), table)


def test_an_array_of_offsets_is_never_forgotten(data):
    post = normal_posterior(pt.regression(data[["x"]], data.y, pt.Poisson(), offset=np.ones(60)))
    with pytest.raises(ValueError, match="offset="):
        post.predict(data)
    assert_allclose(post.predict(data, offset=1.0), post.predict())
    assert "offset = 1" in post.plot("fit").get_title("left")


def test_one_row_is_encoded_like_the_training_rows(data):
    post = normal_posterior(pt.regression("b ~ bs(x, df=4) + g", data, pt.Logistic()))
    expected = special.expit(post.pooled() @ post.problem.X[7]).mean()
    assert_allclose(pickle.loads(pickle.dumps(post)).predict(data.iloc[[7]])["mean"], expected)
    assert_allclose(post.predict(data.iloc[7])["mean"], expected)
    assert "positive class: no" in repr(post)


def test_instrumented_prediction_needs_no_instruments(data):
    post = normal_posterior(pt.iv("y ~ x", data, instruments="z"))
    assert_allclose(post.predict({"x": [2.0]})["mean"], post.pooled().mean(axis=0) @ [1, 2])


def test_unsorted_quantiles_keep_their_coefficients(data):
    post = normal_posterior(pt.regression("y ~ x", data, pt.Quantile([0.9, 0.1, 0.5])))
    means = post.summary()["mean"]
    assert_allclose(post.predict({"x": [1.0]})[0.1]["mean"], means["Intercept [0.1]"] + means["x [0.1]"])
    assert_allclose(post.across_quantiles("x").estimate, [0.2, -0.2])
    assert_allclose(post.plot()[1].lines[0].get_data(), [[0.1, 0.5, 0.9], means[["x [0.1]", "x [0.5]", "x [0.9]"]]])


def test_prediction_never_holds_rows_times_draws(data):
    post, rows = normal_posterior(pt.regression(data[["x", "z"]], data.y)), np.ones((20_000, 2))
    tracemalloc.start()
    post.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 1000 / 10


def test_tilting_weights_balance_a_partial_hypothesis(data):
    post = pt.petel(pt.regression("y ~ x", data, clusters=np.arange(60) // 2), seed=0)
    weights = post.tilting_weights({"x": 0.2})
    assert len(weights) == 30 and weights.index.name == "cluster"
    assert_allclose(np.polyfit(data.x, data.y, 1, w=np.sqrt(weights.repeat(2)))[0], 0.2, atol=1e-3)


@pytest.mark.parametrize("kind", ["marginals", "forest", "pairs", "traces"])
def test_plots_show_names_as_text_on_the_given_axes(kind):
    figure, axes = plt.subplots(*{"forest": (1, 1), "pairs": (3, 3)}.get(kind, (1, 3)))
    post = normal_posterior()
    post.draws[:, :200, 0], post.draws[..., 1] = 0.0, 2.0  # an atom, and a constant
    assert_array_equal(post.plot(kind, ax=axes), axes)
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture := io.StringIO(), format="svg")
    assert r">$\frac$<" in picture.getvalue() and plt.get_fignums() == [figure.number]


def test_the_fitted_curve_holds_the_other_variables(data):
    post = normal_posterior(pt.regression("y ~ g + C(k) + x", data))
    x, fitted = post.plot("fit", at={"g": "_é / 2", "k": 3}).lines[0].get_data()
    assert_allclose(fitted, post.predict({"x": x, "g": "_é / 2", "k": 3})["mean"])
    assert [label.get_text() for label in post.plot("fit", x="k").get_xticklabels()] == ["1", "2", "3"]
    with pytest.raises(ValueError, match="no variable 'z'"):
        post.plot("fit", x="z")


def test_compare_matches_parameters_by_name():
    small, large = normal_posterior(names=["b", "a"]), normal_posterior(names=["a", "b", "c"])
    comparison = pt.compare(small, small, {"_$1$": large}, other=large, level=0.8)
    assert list(comparison.table.loc["a"].index) == ["Test 1", "Test 2", "_$1$", "other"]
    assert_allclose(comparison.table.loc[("a", "other"), ["lower", "upper"]], large.interval(0.8).loc["a"])
    assert [len(ax.lines) for ax in comparison.plot()] == [4, 4, 2]
    assert len(comparison.plot(ax=plt.subplots()[1]).get_legend().get_texts()) == 4


def test_arviz_summarises_plots_and_saves(tmp_path):
    post = normal_posterior(names=["draw", "I(x / 2)", "price in $"], details={"prior": "αₙ", "rate": 0.5, "ok": True})
    data = post.to_arviz()
    assert_allclose(az.summary(data, round_to="none")["ess_bulk"].astype(float), post.summary()["ess_bulk"])
    az.plot_trace(data, backend="matplotlib")
    assert len(plt.gcf().axes) >= 2
    data.to_netcdf(str(tmp_path / "fit.nc"))
    saved = az.from_netcdf(str(tmp_path / "fit.nc")).posterior
    assert_array_equal(saved["theta"], post.draws)
    assert list(saved["coefficient"].values) == list(post.names) and saved.attrs["prior"] == "αₙ"


@pytest.mark.parametrize(
    "term", ["I(x - x.min())", "I(x / x.max())", "I(x > x.median())", "I((x - x.mean()) / x.std())", "g:I(x - x.min())"]
)
def test_a_term_that_depends_on_other_rows_is_refused_whichever_row_is_first(data, term):
    for ascending in (True, False):
        post = normal_posterior(pt.regression(f"y ~ {term}", data.sort_values("x", ascending=ascending)))
        with pytest.raises(ValueError, match="depends on the other rows"):
            post.predict(data[:5])


def test_an_offset_that_depends_on_other_rows_is_refused(data):
    post = normal_posterior(pt.regression("y ~ x", data, offset="z - z.mean()"))
    with pytest.raises(ValueError, match="depends on the other rows"):
        post.predict(data[:5])


@pytest.mark.parametrize("terms", ["g * np.exp(x)", "0 + C(k):scale(x)", "C(g, contr.sum) * poly(x, 2) + cr(z, df=3)"])
def test_terms_that_remember_their_training_are_not_refused(data, terms):
    problem = pt.regression(f"y ~ {terms}", data, offset="center(z)")
    X, offset = problem.encode(data[3:6])
    assert_allclose(np.c_[X, offset], np.c_[problem.X, problem.offset][3:6], atol=1e-12)


@pytest.mark.parametrize("clusters", [None, "k"])
def test_fitted_values_join_the_rows_that_were_used(data, clusters):
    holed = data.assign(x=data.x.mask(data.index == 150), w=1.0 * (data.index != 120))
    with pytest.warns(pt.PetelWarning, match="Dropped 1"):
        post = normal_posterior(pt.regression("y ~ x", holed, weights="w", clusters=clusters))
    pd.testing.assert_frame_equal(post.predict(), post.predict(data.drop([150, 120])))


def test_new_rows_that_carry_the_names_are_matched_by_them(data):
    X = data[["x", "z"]]
    for problem in (pt.regression(X, data.y), pt.regression(X.to_numpy(), data.y, names=["x", "z"])):
        assert_array_equal(problem.encode(data[["z", "x"]])[0], X)
        assert_array_equal(problem.encode(data[["z", "x"]].iloc[4])[0], X[4:5])


def test_intervals_of_very_few_draws_are_those_of_numpy():
    for count in (1, 2, 3, 5):
        values = np.random.default_rng(count).normal(size=(1, count, 2))
        post = pt.Posterior(values, names="ab", estimate=[0, 0], method="Test")
        assert_allclose(post.interval(0.5).T, np.quantile(values[0], [0.25, 0.75], axis=0))
