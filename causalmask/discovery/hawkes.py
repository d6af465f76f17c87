"""The likelihood of the topological Hawkes process, one effect type at a time.

Alarms of the effect type arrive on device v at the rate

    λ(v, t) = μ[v] + Σ_k α[k] · x[k](v, t)

where each term k is one cause type at one hop, and x[k] is how much of that cause is felt there.
The log-likelihood, Σ_alarms log λ − Σ_v ∫ λ dt, is concave in μ and α.

A latched site shows only that it came on, and not how often it was raised. Its log λ becomes
log(e^λ − 1), and the integral runs only over the steps that it began by being off.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Excitation:
    """All that the likelihood needs to know about one effect type. A row is a time and a device."""

    features: Any  # (rows, terms) x, where alarms of the effect type were raised; sparse for a long log
    counts: np.ndarray  # (rows,) how many were raised there
    devices: np.ndarray  # (rows,) the number of the device
    causes: np.ndarray  # (terms,) the number of the cause type
    hops: np.ndarray  # (terms,)
    totals: np.ndarray  # (terms,) Σ_v ∫ x dt
    duration: Any  # for how long each device that has alarms was watched: one number, or one for each
    latched: bool = False

    def log_chance(self, intensity: np.ndarray) -> float:
        """The log-likelihood of the rows, but for the integral."""
        if self.latched:
            return float(self.counts @ (intensity + np.log(-np.expm1(-intensity))))
        return float(self.counts @ np.log(intensity))

    def slope_and_bend(self, intensity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows,) each: the first derivative of `log_chance`, and minus the second."""
        if self.latched:
            slope = -1 / np.expm1(-intensity)
            return self.counts * slope, self.counts * slope * (slope - 1)
        return self.counts / intensity, self.counts / intensity**2

    @cached_property
    def felt(self) -> np.ndarray:
        """(terms,): those that could have raised some alarm. The others' rates are 0."""
        return (self.totals > 0) & (self.features.sum(axis=0) > 0)

    @cached_property
    def group(self) -> np.ndarray:
        """(rows,): each row's place among the devices that have alarms."""
        return np.unique(self.devices, return_inverse=True)[1]

    @cached_property
    def groups(self) -> sparse.csr_array:
        """(devices with alarms, rows): sums the rows of each device."""
        rows, devices = len(self.group), self.group.max(initial=-1) + 1
        return sparse.csr_array((np.ones(rows), (self.group, np.arange(rows))), (devices, rows))

    def columns(self, terms: np.ndarray, scale: np.ndarray) -> Any:
        """The features of `terms`, each times its `scale`. They stay sparse only where that is quicker."""
        x = self.features[:, terms]
        if sparse.issparse(x) and x.nnz < 0.2 * x.shape[0] * (x.shape[1] - 10):
            return (x @ sparse.diags_array(scale)).tocsr()
        return np.multiply(dense(x), scale, order="C")


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def weigh(x: Any, weights: np.ndarray) -> Any:
    """Each row of `x` times its weight."""
    return sparse.diags_array(weights) @ x if sparse.issparse(x) else x * weights[:, None]


@dataclass(frozen=True)
class Fit:
    """The rates of greatest likelihood."""

    rates: np.ndarray  # (terms,) α, and 0 for the terms left out
    spontaneous: np.ndarray  # μ of each device that has alarms, in rising order of device
    log_likelihood: float


def fit(data: Excitation, terms: np.ndarray | None = None, start: Fit | None = None) -> Fit:
    """Maximise the likelihood over μ and the α of `terms` (a boolean mask; all by default).

    Newton's method, on parameters scaled to mean "alarms explained by this term": the integral is then
    their sum. A parameter that wants to fall is damped by its distance from 0, which keeps it positive.
    """
    rates, groups = np.zeros(len(data.totals)), data.groups
    if not len(data.counts):
        return Fit(rates, np.zeros(0), 0.0)
    used = np.flatnonzero(data.felt & (True if terms is None else terms))
    x, k = data.columns(used, 1 / data.totals[used]), len(used)
    group, background = data.group, 1 / data.duration

    def evaluate(theta: np.ndarray) -> tuple[np.ndarray, float]:
        intensity = x @ theta[:k] + (background * theta[k:])[group]
        return intensity, data.log_chance(intensity) - theta.sum()

    def explained(slope: np.ndarray) -> np.ndarray:
        """The gradient plus 1. Multiplying by it is a step of EM."""
        return np.concatenate([slope @ x, background * np.bincount(group, slope)])

    theta = np.ones(k + groups.shape[0])
    if start is not None:
        theta = (
            np.concatenate([start.rates[used] * data.totals[used], start.spontaneous * data.duration]) + 1e-3
        )
    for _ in range(3):  # EM is quick while far from the top, where Newton's method is slow
        theta = theta * explained(data.slope_and_bend(evaluate(theta)[0])[0]) + 1e-9
    intensity, value = evaluate(theta)
    for _ in range(200):
        slope, weight = data.slope_and_bend(intensity)
        gradient = explained(slope) - 1
        damping = np.maximum(-gradient, 1e-9) / theta
        # The μ block of the Hessian is diagonal, so it is eliminated and costs nothing to invert.
        weighted = weigh(x, weight)
        cross = np.reshape(background, (-1, 1)) * dense(groups @ weighted)
        diagonal = background**2 * np.bincount(group, weight) + damping[k:]
        reduced = dense(x.T @ weighted) + np.diag(damping[:k]) - cross.T @ (cross / diagonal[:, None])
        step = np.linalg.solve(reduced, gradient[:k] - cross.T @ (gradient[k:] / diagonal))
        step = np.concatenate([step, (gradient[k:] - cross @ step) / diagonal])
        if gradient @ step < 1e-4:
            break
        for length in 0.5 ** np.arange(30):
            trial = np.maximum(theta + length * step, np.maximum(0.02 * theta, 1e-9))
            new_intensity, new_value = evaluate(trial)
            if new_value > value:
                theta, intensity, value = trial, new_intensity, new_value
                break
        else:
            break
    rates[used] = theta[:k] / data.totals[used]
    return Fit(rates, theta[k:] / data.duration, value)
