"""Quantile regression beside the bootstraps of R's quantreg and conquer. RSCRIPT is the command that runs R."""

import os
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import QUIET, Row, ess_per_second, simulate, size, timed

import petel_nb as pt

CASES = [  # rows, columns, τ, resamples for R
    (500, 2, 0.5, 4000),
    (2000, 5, 0.5, 1000),
    (10_000, 10, 0.5, 300),
    (100_000, 10, 0.5, 100),
    (10_000, 5, 0.95, 300),
    (2000, 10, 0.95, 1000),
    (10_000, 20, 0.5, 200),
    (10_000, 50, 0.5, 100),
]


def resamples_per_second(X, y, tau, count):
    """quantreg's fastest method, and conquer's. A resample is one effective draw."""
    with tempfile.NamedTemporaryFile() as file:
        np.c_[y, X].tofile(file.name)
        arguments = [Path(__file__).with_name("peers.R"), file.name, len(y), tau, count]
        output = subprocess.check_output([*shlex.split(os.environ["RSCRIPT"]), *map(str, arguments)], text=True)
    mcmb, pwxy, conquer = map(float, output.split()[-3:])
    return max(mcmb, pwxy), conquer


def fit(method, X, y, loss, **options):
    return method(pt.regression(X, y, loss=loss), **QUIET | options)


def peers():
    for n, d, tau, count in CASES:
        X, y = simulate(n, d, exact := pt.Quantile(tau))
        quantreg, conquer = resamples_per_second(X, y, tau, count)
        case, aimed = f"τ = {tau}, {size(n, d)}", n >= 2000 and d <= 10
        ours = ess_per_second(partial(fit, pt.petel, X, y, exact))
        yield Row(f"petel, {case}", "ESS/s", ours, "quantreg", quantreg, 8 if aimed else np.nan)
        yield Row(f"petel, {case}", "ESS/s", ours, "conquer", conquer, 3 if aimed else np.nan)
        if d > 10:
            smoothed = ess_per_second(partial(fit, pt.petel, X, y, pt.Quantile(tau, smoothing="auto")))
            yield Row(f"petel, smoothed, {case}", "ESS/s", smoothed, "conquer", conquer)
        seconds = timed(partial(fit, pt.bootstrap, X, y, exact, draws=count, chains=1))[0]
        yield Row(f"bootstrap, {case}", "ESS/s", count / seconds, "quantreg", quantreg, 2 if d <= 10 else np.nan)
