"""Awkward input to the constructors: the same problem as clean input, or an error that names the cause."""

import datetime
import decimal
import io
import pickle
import tracemalloc

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import petel_nb as pt
from petel_nb.models.priors import resolve_prior

RNG = np.random.default_rng(0)
N = 60
DATA = pd.DataFrame(
    {
        "y": RNG.integers(0, 100, N).astype(float),
        "x": RNG.integers(1, 100, N).astype(float),
        "flag": RNG.integers(0, 2, N).astype(float),
        "g": list("abc") * (N // 3),
        "w": RNG.integers(1, 4, N).astype(float),
    }
)
X, Y = DATA[["x", "flag"]].to_numpy(), DATA.y.to_numpy()
FORMULA = "y ~ I(x**2) + flag * g + C(w)"


def assert_same(one, other):
    assert one.names == other.names and one.n == other.n
    assert_array_equal(one.X, other.X, strict=True)
    assert_array_equal(one.y, other.y, strict=True)
    assert_allclose(one.units.mass(one.n_rows), other.units.mass(other.n_rows))


def squared(theta, x):
    return (x - theta[0]) ** 2


# ---- Containers and types


FRAMES = {
    "float32": lambda: DATA.astype({"x": "float32", "y": "float32"}),
    "int8 and bool": lambda: DATA.astype({"x": "int8", "y": "uint8", "flag": bool, "w": int}),
    "nullable": lambda: DATA.convert_dtypes().astype({"flag": "boolean"}),
    "arrow": lambda: DATA.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: DATA.astype(object),
    "decimals": lambda: DATA.assign(x=DATA.x.map(decimal.Decimal)),
    "unused level": lambda: DATA.assign(g=pd.Categorical(DATA.g, categories=list("zabc"))),
    "padded text": lambda: DATA.assign(g=DATA.g + np.resize(["", " "], N)),
    "shuffled index": lambda: DATA.set_axis(np.random.default_rng(1).permutation(N)),
    "repeated index": lambda: DATA.set_axis(["r"] * N),
    "polars": lambda: pl.from_pandas(DATA),
    "polars categories": lambda: pl.from_pandas(DATA).cast({"g": pl.Categorical, "x": pl.Int8, "flag": pl.Boolean}),
    "polars enum": lambda: pl.from_pandas(DATA).cast({"g": pl.Enum(list("abcz"))}),
    "arrow table": lambda: pl.from_pandas(DATA).to_arrow(),
    "lists": lambda: DATA.to_dict("list"),
    "records": lambda: DATA.to_records(),
    "other columns": lambda: DATA.assign(C=np.nan, I="1,5", when=pd.Timestamp("2020")),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_give_the_same_problem(kind):
    clean, problem = (pt.regression(FORMULA, data, weights="w", clusters="g") for data in (DATA, FRAMES[kind]()))
    assert_same(problem, clean)
    assert_array_equal(clean.encode(FRAMES[kind]())[0], clean.X)


@pytest.mark.parametrize(
    "convert",
    [np.float32, np.int16, np.asfortranarray, np.ma.array, lambda a: a.tolist(), lambda a: np.repeat(a, 2, 0)[::2]],
)
def test_arrays_give_the_same_problem(convert):
    for y in (Y, Y[:, None]):
        problem = pt.regression(convert(X), convert(y))
        assert_same(problem, pt.regression(X, Y))
        assert problem.X.flags.c_contiguous


def test_frames_and_sparse_matrices_as_arrays():
    clean = pt.regression(X, Y, names=["x", "flag"])
    for frame in (DATA.convert_dtypes(), pl.from_pandas(DATA)):
        problem = pt.regression(frame[["x", "flag"]], frame[["y"]])
        assert_same(problem, clean)
        assert_array_equal(problem.encode(frame[["flag", "g", "x"]])[0], X)
    assert_same(pt.regression(scipy.sparse.csr_array(X), Y, names=["x", "flag"]), clean)
    assert_array_equal(clean.encode(X[3])[0], X[[3]])


def test_problems_own_their_data():
    matrix, frame = X.copy(), DATA.copy()
    problems = pt.regression(matrix, Y), pt.regression("y ~ 0 + x + flag", frame), pt.risk(squared, matrix[:, 0], 0)
    assert matrix.flags.writeable and frame.equals(DATA)
    matrix[:], frame.loc[:, ["x", "y"]] = 0, 0
    for held in (problems[0].X[:, 0], problems[1].X[:, 0], problems[1].frame.x, problems[2].data):
        assert_array_equal(held, X[:, 0])
    assert_array_equal(problems[1].frame.y, Y)
    assert not problems[0].X.flags.writeable


# ---- Formulas


@pytest.mark.parametrize("name", ["floor area", "größe", "<b>x</b>", "$ per $", "a.b", "x{0}", "2020", "class", "a:b"])
def test_unusual_names(name):
    data = DATA.rename(columns={"x": name, "y": "my y"})
    problem = pt.regression(f"`my y` ~ `{name}` + g", data)
    assert problem.names[1] == name and problem.response == "my y"
    assert_array_equal(problem.encode(data)[0], pt.regression("y ~ x + g", DATA).X)
    if name != "class":  # formulaic cannot put a Python keyword in an expression
        assert_allclose(pt.regression(f"log(`my y` + 1) ~ np.log(`{name}`)", data).X[:, 1], np.log(DATA.x))


def test_names_come_from_the_caller():
    def double(values):
        return 2 * values

    knot, extra, scale, C = 50, np.arange(N), 3, 1.0  # noqa: F841
    problem = pt.regression("y ~ 0 + double(x) + I(x > knot) + extra + scale(x):C(flag)", DATA)
    assert_array_equal(problem.X[:, :3], np.column_stack([2 * DATA.x, DATA.x > 50, extra]))
    copy = pickle.loads(pickle.dumps(problem, protocol=4))
    assert_allclose(copy.encode(DATA.assign(extra=extra)[5:6])[0], problem.X[5:6])
    assert not copy.X.flags.writeable


def test_a_dot_leaves_out_columns_with_other_jobs():
    data = DATA.rename(columns={"y": "log.y"})
    problem = pt.regression("`log.y` ~ .", data, weights="w", offset="np.log(x)")
    assert problem.terms == {"Intercept": (0,), "flag": (1,), "g": (2, 3)}
    assert problem.penalised.tolist() == [False, True, True, True]
    assert_allclose(problem.encode({"flag": 1, "g": "b", "x": np.e})[1], [1])


def test_a_thousand_columns():
    wide = pd.DataFrame(RNG.normal(size=(20, 1001))).add_prefix("v")
    assert_array_equal(pt.regression("v0 ~ 0 + .", wide).X, wide.to_numpy()[:, 1:])


@pytest.mark.parametrize(
    "term",
    ["bs(x, df=5)", "cr(x, df=4)", "poly(x, 3)", "scale(x) * g", "C(g, Sum)", "C(w):x", "np.where(x > 50, 'hi', 'lo')"],
)
def test_one_new_row_is_encoded_like_the_training_rows(term):
    problem = pt.regression(f"y ~ {term}", DATA)
    for row in (DATA.iloc[[7]], DATA.iloc[7], DATA.iloc[7].to_dict(), pl.from_pandas(DATA)[7]):
        assert_allclose(problem.encode(row)[0], problem.X[[7]], atol=1e-12)


def test_numeric_categories_stay_a_factor_in_prediction():
    problem = pt.regression("y ~ w", DATA.astype({"w": int}).astype({"w": "category"}))
    assert_array_equal(problem.encode({"w": [3, 1]})[0], [[1, 0, 1], [1, 0, 0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": "d"}, "'g' has the unseen level 'd'"),
        ({"w": 7}, "unseen level 7"),
        ({"x": np.nan}, "'x' of the new data has missing"),
        ({"x": np.inf}, "infinity"),
        ({"x": "1,5"}, "'x' holds numbers as text"),
    ],
)
def test_bad_new_rows(change, message):
    with pytest.raises(ValueError, match=message):
        pt.regression(FORMULA, DATA).encode(DATA.iloc[0].to_dict() | change)


def test_incomplete_rows_leave_everything_with_one_warning():
    holes = DATA.assign(town=np.arange(N) // 2).convert_dtypes()
    holes.loc[0], holes.loc[1, "x"], holes.loc[2, "w"], holes.loc[3, "town"], holes.loc[4, "g"] = [None] * 4 + [""]
    holes.loc[1, "g"] = "seen only in a dropped row"
    options = {"formula": "y ~ bs(x, df=4) + g", "weights": "w", "clusters": "town"}
    clean = pt.regression(data=holes[5:], offset=np.arange(5, N), **options)
    for data in (holes, pl.from_pandas(holes)):
        with pytest.warns(pt.PetelWarning, match="Dropped 5 of 60 rows") as caught:
            problem = pt.regression(data=data, offset=np.arange(N), **options)
        assert len(caught) == 1 and caught[0].filename == __file__
        assert_same(problem, clean)
        assert_array_equal(problem.offset, clean.offset)
        assert_array_equal(problem.units.clusters, clean.units.clusters)


def test_instruments_share_the_rows():
    with pytest.warns(pt.PetelWarning, match="Dropped 1 of"):
        problem = pt.iv("y ~ x", DATA.assign(w=DATA.w.where(DATA.index > 0)), instruments="w + g")
    assert problem.instruments == ("Intercept", "w", "g[T.b]", "g[T.c]")
    assert_array_equal(problem.Z[:, 1], DATA.w[1:])
    assert_array_equal(problem.y, Y[1:])


def test_rows_of_zero_weight_are_no_rows():
    counts = np.arange(N) % 3  # level "a" has none
    kept = counts > 0
    assert_same(pt.regression("y ~ g", DATA, counts=counts), pt.regression("y ~ g", DATA[kept], counts=counts[kept]))
    assert_same(pt.regression(X, Y, weights=counts), pt.regression(X[kept], Y[kept], weights=counts[kept]))
    problem = pt.risk(squared, Y, 0, counts=counts)
    assert problem.n == counts.sum() and problem.n_rows == kept.sum()
    assert_allclose(problem.risk([1]), np.mean((np.repeat(Y, counts) - 1) ** 2))


NOT_NUMBERS = {
    "decimal commas": [f"{k},5" for k in range(N)],
    "spaced thousands": ["1 200", "1 300"] * (N // 2),
    "n/a": [*map(str, range(N - 1)), "n/a"],
    "mixed objects": [*range(N - 1), "?"],
    "currency": ["$1,200.50", "($3.00)"] * (N // 2),
    "with units": [f"{k} kg" for k in range(N)],
    "timestamps": pd.date_range("2020", periods=N, tz="UTC"),
    "dates": [datetime.date(2020, 1, 1 + k % 3) for k in range(N)],
    "date text": ["5 Jan 2024", "2024-01-06", "07/01/2024"] * (N // 3),
    "durations": pd.to_timedelta(np.arange(N), "D"),
}


@pytest.mark.parametrize("kind", NOT_NUMBERS)
def test_text_numbers_and_dates_are_refused_unless_forced(kind):
    data = DATA.assign(price=NOT_NUMBERS[kind])
    for formula in ("y ~ price", "y ~ x:price", "y ~ np.log(price)", "price ~ x"):
        with pytest.raises(ValueError, match="'price' holds"):
            pt.regression(formula, data)
    with pytest.raises(ValueError, match="'price' of X holds"):
        pt.regression(data[["x", "price"]], Y)
    assert len(pt.regression("y ~ C(price)", data).names) == data.price.nunique()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y;x\n1;2\n", "wrong separator"),
        ("Survey,\ny,x\n1,2\n", "skiprows"),
        ("y, x\n1,2\n", "Did you mean ' x'"),
        ("y,x\n1,2\ny,x\n3,4\n5,6\n", "'x' holds numbers as text, such as 'x'"),
    ],
)
def test_misread_files(text, message):
    with pytest.raises(ValueError, match=message):
        pt.regression("y ~ x", pd.read_csv(io.StringIO(text)))


def test_levels_that_differ_only_in_case_give_a_warning():
    data = DATA.assign(g=["A", *DATA.g[1:]])
    with pytest.warns(pt.PetelWarning, match="'A', 'a' of 'g' differ only in case"):
        problem = pt.regression("y ~ g", data)
    assert_array_equal(problem.X, pt.regression("y ~ C(g)", data).X)


# ---- Responses


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (False, True), ("no", "yes"), (1, 2)])
def test_binary_labels(classes):
    labels = np.array(classes)[DATA.flag.astype(int)]
    for first, second in (
        (X, labels),
        ("b ~ x", DATA.assign(b=labels)),
        ("b ~ x", pl.DataFrame({"b": labels, "x": Y})),
    ):
        problem = pt.regression(first, second, loss=pt.Hinge())
        assert_array_equal(problem.y, DATA.flag)
        assert repr(problem.classes) == repr(classes) and f"positive class {classes[1]!r}" in repr(problem)


def test_the_later_category_is_positive():
    data = DATA.assign(b=pd.Categorical(np.where(DATA.flag, "ill", "well"), categories=["well", "unused", "ill"]))
    assert pt.regression("b ~ x", data, loss=pt.Logistic()).classes == ("well", "ill")


# ---- Refusals


def spoilt(values, bad):
    return np.where(np.arange(values.size).reshape(values.shape) == 5, bad, values)


REFUSALS = [
    (lambda: pt.regression(spoilt(X, np.nan), Y), "X has NaN .* position 2, column 1"),
    (lambda: pt.regression(X, spoilt(Y, np.inf)), "infinity at position 5"),
    (lambda: pt.regression(X, np.ma.masked_equal(Y, Y[0])), "NaN"),
    (lambda: pt.regression(X, Y[1:]), "y has 59 rows, but the data has 60"),
    (lambda: pt.regression(X, X), "y must be a vector"),
    (lambda: pt.regression(X[:0], Y[:0]), "no rows"),
    (lambda: pt.regression(X + 1j, Y), "X must hold real numbers"),
    (lambda: pt.regression(X, Y + 1j), "must hold real numbers"),
    (lambda: pt.regression(X.astype(str), Y), "holds text"),
    (lambda: pt.regression(X, Y, weights=-DATA.w), "weights must be 0 or greater"),
    (lambda: pt.regression(X, Y, weights=0 * Y), "weight or count of zero"),
    (lambda: pt.regression(X, Y, counts=DATA.w / 2), "counts must be whole numbers"),
    (lambda: pt.regression(X, Y, clusters=[1, 2]), "clusters has 2 rows"),
    (lambda: pt.regression(X, Y, clusters=spoilt(Y, np.nan)), "clusters has a missing label"),
    (lambda: pt.regression(X, Y, clusters=spoilt(Y, np.inf)), "clusters has infinity"),
    (lambda: pt.regression(X, Y, weights="w"), "needs a formula"),
    (lambda: pt.regression(X, Y, names=["a"]), "names has 1 entries"),
    (lambda: pt.regression(X, Y, names=["a", "a"]), "more than once"),
    (lambda: pt.regression(X, Y, loss=pt.Squared), "loss must be a loss"),
    (lambda: pt.regression(X, -Y, loss=pt.Poisson()), "0 or greater"),
    (lambda: pt.regression("g ~ x", DATA, loss=pt.Logistic()), "3 labels: 'a', 'b', 'c'"),
    (lambda: pt.regression(X, 0 * Y, loss=pt.Logistic()), "is constant"),
    (lambda: pt.regression("g ~ x", DATA), "'g' holds text"),
    (lambda: pt.regression("y ~ x", DATA[:0]), "no rows"),
    (lambda: pt.regression("y ~ x", DATA.assign(x=np.nan)), "missing value in 'x'"),
    (lambda: pt.regression("y ~ x", DATA.assign(x=spoilt(Y, np.inf))), "infinity at position 5, column 'x'"),
    (lambda: pt.regression("y ~ np.log(x - 50)", DATA), r"column 'np.log\(x - 50\)'"),
    (lambda: pt.regression("y ~ flags", DATA), "no column 'flags'.*Did you mean 'flag'"),
    (lambda: pt.regression("y ~ x", pd.concat([DATA, DATA.x], axis=1)), "more than one column named 'x'"),
    (lambda: pt.regression("y ~ x", {"y": [1, 2], "x": [1, 2, 3]}), "'y' has 2 rows"),
    (lambda: pt.regression("y ~ x", X), "DataFrame"),
    (lambda: pt.regression("y ~ x + g", DATA.assign(g="a")), "'g' is constant"),
    (lambda: pt.regression("y ~ (x", DATA), "Cannot read the formula"),
    (lambda: pt.regression("x + g", DATA), "one response"),
    (lambda: pt.regression("y ~ x | g", DATA), "clusters="),
    (lambda: pt.regression("y ~ x + (1 | g)", DATA), "clusters="),
    (lambda: pt.regression("y ~ 0", DATA), "no terms"),
    (lambda: pt.regression("y ~ x + offset(w)", DATA), 'offset="w"'),
    (lambda: pt.regression("y ~ unknown(x)", DATA), "unknown"),
    (lambda: pt.regression("y ~ x^2", DATA), r"I\(x\*\*2\)"),
    (lambda: pt.regression("y ~ x", DATA, clusters="town"), "no column 'town'"),
    (lambda: pt.iv("y ~ x + flag", DATA, instruments="w"), "too few instruments: 2 .* 3 coefficients"),
    (lambda: pt.iv("y ~ x + g", DATA, "C(w) + g", clusters=DATA.index % 5).check_size(), "5 clusters for 5 moments"),
    (lambda: pt.risk(lambda theta, x: squared(theta, x).mean(), Y, 0), "Do not sum or average"),
    (lambda: pt.risk(lambda theta, x: x - theta[0], X, 0), r"one value for each row.*\(60, 2\)"),
    (lambda: pt.risk(lambda theta, x: None, Y, 0), "real numbers"),
    (lambda: pt.risk(lambda theta, x: spoilt(x, np.nan), Y, 0), "loss function gave NaN.*position 5"),
    (lambda: pt.risk(lambda theta, x: spoilt(x, np.inf), Y, 0), "at the start has infinity"),
    (lambda: pt.risk(lambda theta, x: np.float32(squared(theta, x)), Y, 0), "float32"),
    (lambda: pt.risk(squared, (spoilt(Y, np.nan),), 0), r"data\[0\] has NaN"),
    (lambda: pt.risk(squared, [], 0), "no rows"),
    (lambda: pt.risk(squared, Y, np.nan), "start has NaN"),
    (lambda: pt.risk(squared, Y, 0, bounds=(1, 2)), r"bounds of 'theta1' are \(1, 2\) and its start is 0"),
    (lambda: pt.risk(squared, Y, 0, gradient=lambda theta, x: X), r"gradient function must return .*\(60, 1\)"),
    (lambda: pt.risk(squared, Y, 0, gradient=lambda theta, x: 2 * (x - theta)), "gradient does not match"),
    (lambda: pt.risk(squared, Y, 0, gradient=lambda theta, x: -2 * x), "gradient does not match"),  # right at 0
    (lambda: pt.risk(squared, Y, 0, bounds=(0, 9), gradient=lambda theta, x: spoilt(x, np.inf)), "gradient"),
    (lambda: pt.moments(lambda theta, x: x - theta[0], Y, [0, 0]), "1 moments, for 2 parameters"),
    (lambda: pt.moments(lambda theta, x: [x - theta, x], Y, 0), "2 rows and 60 moments"),
    (lambda: pt.moments(lambda theta, x: spoilt(x, np.nan), Y, 0), "function g gave NaN"),
    (lambda: pt.Uniform(1, 1), "low below"),
    (lambda: pt.StudentT(0), "df must be"),
    (lambda: pt.Normal(np.nan), "loc must be"),
    (lambda: resolve_prior({"z": pt.Normal()}, ["a"]), "names 'z'"),
    (lambda: resolve_prior(pt.Normal([0, 1]), "abc"), "2 entries, but is for 3"),
    (lambda: resolve_prior(pt.Normal, "a"), "not a prior"),
    (lambda: resolve_prior(lambda theta: np.nan, "a").log_density([0]), "prior function gave nan"),
    (lambda: resolve_prior(lambda theta: theta, "ab").log_density([0, 0]), "one log density"),
]


@pytest.mark.parametrize(("build", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_few_units_give_a_warning():
    with pytest.warns(pt.PetelWarning, match="only 9 clusters for 2 moments"):
        pt.regression(X, Y, clusters=np.arange(N) % 9).check_size()


def test_rank_is_not_checked_when_building():
    assert pt.regression(np.ones((3, 5)), np.ones(3)).n_moments == 5


# ---- The user's functions, and priors


def test_a_function_keeps_its_own_exception():
    with pytest.raises(ZeroDivisionError):
        pt.risk(lambda theta, x: 1 // 0, Y, 0)


def test_data_reaches_the_function_in_its_containers():
    frame = pt.risk(lambda theta, d: (d.y - theta[0] * d.x**2) ** 2, DATA.astype({"x": "int8"}), 0, weights="w")
    assert_allclose(frame.risk([1]), np.average((Y - DATA.x**2) ** 2, weights=DATA.w))
    data = {"y": Y.tolist(), "group": np.arange(N, dtype=np.uint8) % 2}
    groups = pickle.loads(pickle.dumps(pt.moments(lambda theta, d: theta[d["group"], None] - X, data, [0, 0])))
    assert_array_equal(groups.moments([0, 1])[:2], [-X[0], 1 - X[1]])


def test_jitted_functions_stay_jitted():
    jitted = numba.njit("float64[:](float64[:], float64[:])")(squared)
    problem = pt.risk(jitted, Y, 0)
    assert problem.loss is jitted
    assert_allclose(problem.moments([0.5])[:, 0], 1 - 2 * Y, rtol=1e-6)


@pytest.mark.parametrize("bounds", [[(-1, 2), (-1, 2)], (-1, 2), ([-1, -1], [2, 2]), {"a": (-1, 2), "b": (-1, 2)}])
def test_forms_of_bounds(bounds):
    problem = pt.moments(lambda theta, x: x - theta, X, {"a": 0, "b": 0}, bounds)
    assert problem.low.tolist() == [-1, -1] and problem.high.tolist() == [2, 2]


def test_a_prior_by_name_covers_every_quantile():
    names = pt.regression("y ~ x", DATA, loss=pt.Quantile([0.1, 0.9])).names
    prior = resolve_prior({"x [0.9]": pt.Normal(9), "x": pt.Laplace(1)}, names)
    assert prior.loc.tolist() == [0, 1, 0, 9] and prior.flat.tolist() == [True, False, True, False]


def test_a_prior_function_is_batched_and_pickles():
    prior = pickle.loads(pickle.dumps(resolve_prior(lambda theta: -theta @ theta, "ab")))
    assert_array_equal(prior.log_density(np.ones((3, 4, 2))), np.full((3, 4), -2))
    assert prior.log_density([1, 2]) == -5 and prior.proper and not prior.normalised


# ---- Memory


def test_a_huge_design_is_refused_before_it_is_built():
    data = {"y": np.zeros(40_000), "id": np.arange(40_000)}
    with pytest.raises(ValueError, match=r"12\.8 GB.*C\(id\)"):
        pt.regression("y ~ C(id)", data)


def test_one_copy_of_the_data():
    frame = pd.DataFrame(RNG.normal(size=(200_000, 11))).add_prefix("v")
    matrix = frame.to_numpy()
    for arguments in ((matrix[:, 1:], matrix[:, 0]), (frame.iloc[:, 1:], frame.v0), ("v0 ~ 0 + .", frame)):
        tracemalloc.start()
        pt.regression(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.3 * matrix.nbytes


def test_long_integer_labels_stay_distinct_clusters():
    labels = [10**18 + k // 2 for k in range(N)]
    assert pt.regression("y ~ x", DATA, clusters=labels).n == N // 2
    holed = [None, *labels[1:]]
    for column in (holed, pd.array(holed, dtype="Int64"), pl.Series(holed)):
        with pytest.warns(pt.PetelWarning, match="Dropped 1"):
            assert pt.regression("y ~ x", DATA, clusters=column).n == N // 2


def test_cluster_labels_are_read_alike_with_a_formula_and_with_arrays():
    labels = ["a", "a ", "b"] * (N // 3)
    assert pt.regression("y ~ x", DATA, clusters=labels).n == pt.regression(DATA.x, DATA.y, clusters=labels).n == 2


def test_too_few_clusters_are_not_sent_to_a_method_that_refuses_them():
    with pytest.raises(ValueError, match=r"more clusters than moments\. Use a smaller model\.$"):
        pt.regression("y ~ x + flag", DATA, clusters="g").check_size()
