"""The forecast's rival: a Gaussian process, which knows the calibration runs and no mechanism. Not public."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def core_time(runs: pd.DataFrame) -> pd.Series:
    """How long each run has to learn the core: the learning rate × the steps × the core's amplification²."""
    return runs.learning_rate * runs.epochs * np.ceil(runs.train_size / runs.batch_size) * runs.core_amplification**2


def features(runs: pd.DataFrame) -> np.ndarray:
    """Each run's settings, on the axes that suit the problem, so that the rival need not discover them."""
    scales = runs[["shortcut_amplification", "core_amplification", "depth", "width", "learning_rate", "batch_size"]]
    return np.column_stack([np.log(scales), np.log(core_time(runs)), runs.shortcut_predictivity])


def interpolate(known: pd.DataFrame, wanted: pd.DataFrame) -> pd.Series:
    """The bias at each wanted row, from the known runs of its activation that did not diverge; NaN with none."""
    found = pd.Series(np.nan, wanted.index)
    for activation, runs in known.dropna(subset="bias").groupby("activation"):
        rows = wanted[wanted.activation == activation]
        if len(rows):
            x, setting = np.unique(features(runs), axis=0, return_inverse=True)
            cells = runs.bias.groupby(setting.ravel())
            # A mean of several runs is surer than one run. The process works in units of the means' own variance.
            noise = np.nan_to_num(cells.var().mean() / cells.size() / (cells.mean().var(ddof=0) or 1)) + 1e-10
            smooth = ConstantKernel() * Matern(np.full(x.shape[1], 4.0), (0.1, 100), nu=2.5)
            # The linear term carries a trend beyond the runs, where the smooth one falls back to their mean.
            kernel = smooth + ConstantKernel(0.02) * DotProduct(1, "fixed") + WhiteKernel(0.1)
            process = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, alpha=noise, normalize_y=True))
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # a setting of no effect ends on its bound
                found[rows.index] = process.fit(x, cells.mean()).predict(features(rows))
    return found.clip(-1 - wanted.optimal_reliance, 1 - wanted.optimal_reliance)
