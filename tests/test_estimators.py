"""The scikit-learn estimators, under scikit-learn's own checks."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.utils import estimator_checks

import petel_nb as pt

pytestmark = pytest.mark.filterwarnings("ignore")  # the checks' data sets are tiny

WIDE = {"check_sample_weight_equivalence_on_dense_data": "more rows than"}
EXACT = ["check_sample_weights_shape", "check_sample_weights_not_overwritten", "check_regressors_no_decision_function"]
SEPARABLE = [
    "check_classifiers_classes",
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_estimators_pickle",
    "check_f_contiguous_array_estimator",
    "check_fit2d_1feature",
    "check_fit2d_predict1d",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_pipeline_consistency",
    "check_positive_only_tag_during_fit",
    "check_readonly_memmap_input",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_shape",
]


@pytest.mark.parametrize(
    ("estimator", "refused"),
    [
        (pt.PetelRegressor(), WIDE | dict.fromkeys(EXACT, "residual scale is zero")),
        (pt.PetelClassifier(), WIDE | dict.fromkeys(SEPARABLE, "separation")),
    ],
)
def test_only_the_listed_checks_fail_and_for_the_listed_reason(estimator, refused):
    for result in estimator_checks.check_estimator(estimator, on_fail=None):
        if result["status"] == "failed":
            name, error = result["check_name"], result["exception"]
            assert name in refused, f"{name}: {error!r}"
            assert refused[name] in f"{error} {error.__cause__}"


@pytest.mark.parametrize("check", ["check_methods_subset_invariance", "check_estimators_fit_returns_self"])
def test_a_ridge_lets_the_classifier_fit_separable_data(check):
    getattr(estimator_checks, check)("PetelClassifier", pt.PetelClassifier(pt.Logistic(ridge=0.1)))


@pytest.mark.parametrize(
    ("loss", "rival"), [(pt.Squared(ridge=0.5), Ridge(alpha=1000)), (pt.Poisson(), PoissonRegressor(alpha=0))]
)
def test_agrees_with_scikit_learn(loss, rival):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2000, 2)), rng.uniform(0.5, 1.5, 2000)
    y, weights = rng.poisson(np.exp(1 + X @ [0.3, -0.2])), weights / weights.mean()
    ours, theirs = pt.PetelRegressor(loss, random_state=0).fit(X, y, weights), rival.fit(X, y, weights)
    gaps = np.r_[ours.intercept_, ours.coef_] - np.r_[theirs.intercept_, theirs.coef_]
    assert (abs(gaps) < 0.2 * ours.posterior_.summary()["sd"]).all()
    assert_allclose(ours.predict(X[:5]), theirs.predict(X[:5]), rtol=0.01)


def test_importing_the_library_loads_nothing_optional():
    script = "import sys; from petel_nb import *; print({'sklearn', 'arviz', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_predicted_class_is_that_of_the_averaged_probability():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    model = pt.PetelClassifier(random_state=0).fit(X, X[:, 0] + rng.logistic(size=60) > 0)
    new = 10 * rng.normal(size=(5000, 2))
    averaged = model.predict_proba(new)[:, 1] > 0.5
    assert (averaged != (new @ model.coef_[0] + model.intercept_ > 0)).any()  # the mean coefficients would not do
    assert (model.predict(new) == averaged).all()
