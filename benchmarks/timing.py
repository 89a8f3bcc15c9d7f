"""What the benchmarks share: a clock, simulated data and the form of a result."""

import math
import os
import time
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

import petel_nb as pt

QUIET = {"seed": 1, "threads": 1, "progress": False}
CORES = sorted(os.sched_getaffinity(0))


class Row(NamedTuple):
    """`ratio` is above 1 where ours is the better; `goal` is the ratio that we aim for."""

    case: str
    unit: str
    ours: float
    rival: str = ""
    theirs: float = math.nan
    goal: float = math.nan

    @property
    def ratio(self):
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours


@contextmanager
def cores(count):
    """Confine this thread, and the threads and processes that it starts, to some cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def timed(function, patience=0.5):
    """The least wall time of a call, repeated until `patience` seconds have gone, and its result."""
    best, deadline = math.inf, time.perf_counter() + patience
    while best == math.inf or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return best, result


def ess_per_second(fit):
    """The smallest bulk ESS of a whole call, diagnostics included, over its time."""
    seconds, diagnostics = timed(lambda: fit().diagnostics)
    return diagnostics.ess_bulk.min() / seconds


def simulate(n, d, loss, seed=3):
    """An intercept, correlated columns of very different sizes, and a response with unequal noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X[:, 1:] += 0.6 * X[:, :1]
    X[:, 0] = 1
    index = X @ np.resize([0.8, -0.8], d) / d**0.5
    real = index + rng.logistic(size=n) * (0.7 + 0.3 * abs(X[:, -1]))
    X *= np.geomspace(1, 1e4, d)
    return X, {"real": real, "binary": 1.0 * (real > 0), "count": 1.0 * rng.poisson(np.exp(index))}[loss.response]


def size(n, d):
    return f"n = {n:,}, d = {d}"


def warm_up():
    """Compile or load every kernel, so that no timing includes that."""
    pt.etel([[1.0], [-1.0]])
    real = [pt.Squared(), pt.Huber(), pt.Expectile(), pt.Quantile(), pt.Quantile(smoothing="auto")]
    for loss in [*real, pt.Logistic(), pt.Poisson(), pt.Hinge(), pt.SmoothHinge()]:
        problem = pt.regression(*simulate(300, 2, loss), loss=loss)
        for method in (pt.petel, pt.gibbs, pt.bootstrap):
            method(problem, draws=50, **QUIET).summary()
