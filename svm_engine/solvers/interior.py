"""Solves a working set that is too ill-conditioned for pairwise steps, by Mehrotra's interior-point method.

A huge C or a kernel of low rank can cost SMO billions of steps. This takes a few dozen factorisations
whatever the conditioning.
"""

import numpy as np
from scipy import linalg

from svm_engine.control import Control
from svm_engine.solvers.pairwise import Subproblem
from svm_engine.solvers.problem import Floats

_MOST_STEPS = 100


def step_across(
    block: Floats, sub: Subproblem, reach: Floats, epsilon: float, stop: float, control: Control
) -> None:
    """`step_inside` for regression, where a variable may cross zero: it gets a twin for the other side."""
    count, side = len(sub.beta), np.where(sub.upper > 0, 1.0, -1.0)
    twins = Subproblem(
        beta=np.zeros(count),
        gradient=sub.gradient + 2 * epsilon * side,
        lower=np.minimum(-side * reach, 0.0),
        upper=np.maximum(-side * reach, 0.0),
        groups=sub.groups,
    )
    both = Subproblem(*(np.concatenate(pair) for pair in zip(sub, twins, strict=True)))
    step_inside(np.tile(block[:, :count], (2, 2)), both, stop, control)
    sub.beta[:] = both.beta[:count] + both.beta[count:]


def step_inside(block: Floats, sub: Subproblem, stop: float, control: Control) -> None:
    """Moves `sub.beta` to the optimum, or leaves it if nothing better was found."""
    kernel = block[:, : len(block)]
    path = _CentralPath(kernel, sub)
    with np.errstate(all="ignore"):
        try:
            for _ in range(_MOST_STEPS):
                if path.has_settled(stop) or control.out_of_time():
                    break
                path.advance()
        except linalg.LinAlgError:
            return  # the kernel is indefinite
        beta = path.nearest_vertex()
        change = beta - sub.beta
        balanced = np.abs(path.members @ change).max() <= 1e-12 * np.abs(beta).sum()
        if balanced and change @ (sub.gradient - 0.5 * kernel @ change) > 0:
            sub.beta[:] = beta


class _CentralPath:
    """Each finite bound has a slack, sign · (β − bound), and a price. Both stay positive."""

    def __init__(self, kernel: Floats, sub: Subproblem) -> None:
        self.kernel, self.sub = kernel, sub
        self.members = (sub.groups == np.unique(sub.groups)[:, None]).astype(np.float64)
        bounds = np.concatenate([sub.lower, sub.upper])
        finite = np.flatnonzero(np.isfinite(bounds))
        self.bound, self.owner = bounds[finite], finite % len(kernel)
        self.sign = np.where(finite < len(kernel), 1.0, -1.0)
        room = np.minimum(sub.upper - sub.lower, 2e3 * np.abs(sub.beta).max() + 1e-100) / 2
        self.beta = sub.beta.clip(sub.lower + room, sub.upper - room)
        self.slack = self.sign * (self.beta[self.owner] - self.bound)
        self.offsets = np.zeros(len(self.members))
        self.price = np.abs(self._slope()).max() * self.slack.min() / self.slack
        self.stiffness = np.abs(kernel).sum(axis=1)[self.owner]

    def _slope(self) -> Floats:
        pull: Floats = self.kernel @ (self.beta - self.sub.beta) + self.offsets @ self.members
        return self.sub.gradient - pull

    def _per_variable(self, per_bound: Floats) -> Floats:
        return np.bincount(self.owner, per_bound, len(self.beta)).astype(np.float64)

    def has_settled(self, stop: float) -> bool:
        """Whether every bound is clearly either met or idle."""
        return not np.minimum(self.slack * self.stiffness, self.price).max() > 1e-3 * stop

    def advance(self) -> None:
        system = self.kernel.copy()
        jitter = 4 * len(system) * np.finfo(float).eps * np.abs(system.diagonal())
        system.flat[:: len(system) + 1] += self._per_variable(self.price / self.slack) + jitter
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        along_groups = linalg.cho_solve(factor, self.members.T, check_finite=False)
        slope, imbalance = self._slope(), self.members @ (self.beta - self.sub.beta)

        def direction(products: Floats) -> tuple[Floats, Floats, Floats, Floats, float]:
            """Newton's step toward slack · price = products, and how much of it keeps both positive."""
            pull = slope + self._per_variable(self.sign * products / self.slack)
            free = linalg.cho_solve(factor, pull, check_finite=False)
            offsets = np.linalg.solve(self.members @ along_groups, self.members @ free + imbalance)
            beta = free - along_groups @ offsets
            slack = self.sign * beta[self.owner]
            price = (products - self.price * slack) / self.slack - self.price
            return (
                beta,
                offsets,
                slack,
                price,
                1 / max(1, -(slack / self.slack).min(), -(price / self.price).min()),
            )

        *_, slack, price, length = direction(np.zeros(len(self.slack)))
        mean = self.slack @ self.price / len(slack)
        foreseen = (self.slack + length * slack) @ (self.price + length * price) / len(slack)
        *steps, length = direction(mean * (foreseen / mean) ** 3 - length * slack * price)
        for value, step in zip((self.beta, self.offsets, self.slack, self.price), steps, strict=True):
            value += 0.995 * length * step

    def nearest_vertex(self) -> Floats:
        """β with the bounds that it meets met exactly, and the groups' sums restored."""
        beta, met = self.beta.clip(self.sub.lower, self.sub.upper), self.slack * self.stiffness < self.price
        beta[self.owner[met]] = self.bound[met]
        for members in self.members:
            room = members * np.minimum(
                np.minimum(beta - self.sub.lower, self.sub.upper - beta), np.abs(beta)
            )
            if (excess := members @ (beta - self.sub.beta)) and room.sum() > abs(excess):
                beta -= room * (excess / room.sum())
        return beta
