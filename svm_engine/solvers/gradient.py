"""Linear and kernel models by gradient descent on  ½‖f‖² + Σ lossᵢ,  with PyTorch's autograd.

With a learning rate it is the textbook's descent. Without one it picks its own steps: mini-batches of
growing size, the loss's corners rounded off, and momentum and step length worked out at every step.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from svm_engine.control import Control
from svm_engine.errors import InvalidInputError
from svm_engine.solvers.autograd import TorchLoss
from svm_engine.solvers.centred import Centred, levelled
from svm_engine.solvers.problem import Floats, Problem, Solution, StopReason
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.smoothing import Patience, SmoothedLoss, first_softness, sample
from svm_engine.solvers.spaces import Function, KernelSpace, LinearSpace, Space, certified, judged
from svm_engine.solvers.storage import Matrix
from svm_engine.solvers.torch_space import TorchSpace

if TYPE_CHECKING:
    from svm_engine.kernels.gram import Gram

_TEXTBOOK_STEPS = 1000
_MOST_STEPS = 50_000
_PATIENCE = 2000  # steps
_DIVERGED = 1e15  # times the objective at the start
_WHOLE_BATCH = 4000  # rows; with more, the first steps are taken on a sample
_SAMPLE_GAP = 0.1
_SAMPLE_STEPS = 200
_CURVE_POINTS = 1000


def solve(
    features: Matrix,
    problem: Problem,
    tol: float,
    control: Control,
    *,
    learning_rate: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Solution:
    """f(x) = slope·x. The problem has one group, with Σβ = 0. A PyTorch `device` makes the passes over x."""

    def space_of(rows: Rows) -> LinearSpace:
        return TorchSpace(rows, device) if device else LinearSpace(rows)

    if learning_rate is not None:
        space = space_of(Rows(features, control).take(problem.rows))
        return _textbook(space, problem, tol, control, learning_rate, max_iter or _TEXTBOOK_STEPS)
    centred = Centred.of(features, problem, control)
    return centred.restore(_automatic(space_of(centred.rows), centred.problem, tol, control, max_iter, seed))


def solve_kernel(
    gram: "Gram",
    problem: Problem,
    tol: float,
    control: Control,
    *,
    learning_rate: float | None = None,
    max_iter: int | None = None,
    seed: int = 0,
) -> Solution:
    """f(x) = Σ slopeᵢK(xᵢ, x), with one slope for each variable. The kernel must be positive semidefinite."""
    space = KernelSpace(gram.exact, problem.rows, control)
    if learning_rate is not None:
        return _textbook(space, problem, tol, control, learning_rate, max_iter or _TEXTBOOK_STEPS)
    problem, level = levelled(problem)
    most_noise = gram.fast.noise(problem.rows, problem.upper - problem.lower)  # at any β
    if most_noise < tol / 100 * np.median(np.abs(problem.targets)):
        space = replace(space, rough=gram.fast)
    solution = _automatic(space, problem, tol, control, max_iter, seed)
    return replace(solution, offsets=solution.offsets + level)


@np.errstate(over="ignore", invalid="ignore")
def _textbook(
    space: Space, problem: Problem, tol: float, control: Control, rate: float, steps: int
) -> Solution:
    """Full-batch steps of one size, from zero."""
    loss, curve = TorchLoss(problem.losses), list[float]()
    parameters, intercept = np.zeros(space.size), 0.0
    beta = np.zeros(len(problem.targets))  # the parameters are a running mean of the pulls, and so is this
    for step in range(steps + 1):
        model = Function(parameters, space.values(parameters))
        total, pulls = loss.pulls(model.values + intercept)
        curve.append(0.5 * space.inner(parameters, model) + total)
        if not abs(curve[-1]) <= _DIVERGED * curve[0] or not np.isfinite(curve[-1]):
            raise InvalidInputError(
                f"Gradient descent diverged at learning_rate={rate:g}. "
                "Give a smaller learning_rate, or leave it out to have the steps chosen for you."
            )
        if step == steps or control.out_of_time():
            break
        control.report(step / steps)
        parameters = parameters - rate * (parameters - space.combine(pulls))
        intercept += rate * pulls.sum()
        beta += max(rate, 2 / (step + 2)) * (pulls - beta)
    guesses = beta.clip(problem.lower, problem.upper), pulls
    solutions = [certified(space, problem, parameters, intercept, guess, rescale=False) for guess in guesses]
    best = max(solutions, key=lambda solution: solution.dual)
    return _finished(best, tol, "max_iter" if step == steps else "time_limit", curve)


def _automatic(
    space: Space, problem: Problem, tol: float, control: Control, max_iter: int | None, seed: int
) -> Solution:
    if max_iter is None:
        descent = _started_on_a_sample(space, problem, control, seed)
    else:  # every step counts, so every step sees all the rows
        descent = _Descent(
            space, problem, np.zeros(space.size), first_softness(problem, space.typical_square)
        )
    return descent.run(tol, control, max_iter or _MOST_STEPS)


def _started_on_a_sample(space: Space, problem: Problem, control: Control, seed: int) -> "_Descent":
    if len(problem.targets) <= _WHOLE_BATCH:
        return _Descent(space, problem, np.zeros(space.size), first_softness(problem, space.typical_square))
    picks, smaller = sample(problem, seed)
    early = _started_on_a_sample(space.take(picks), smaller, control, seed)
    early.run(_SAMPLE_GAP, replace(control, report=lambda fraction: None), _SAMPLE_STEPS)
    parameters = space.lift(early.model.parameters, picks)
    return _Descent(space, problem, parameters, first_softness(problem, space.typical_square))


class _Descent:
    """Nonlinear conjugate gradients on the smoothed loss, with the intercept kept at its best."""

    def __init__(self, space: Space, problem: Problem, parameters: Floats, softness: float) -> None:
        self.space, self.problem = space, problem
        self.model, self.intercept = Function(parameters, space.values(parameters)), 0.0
        self.loss = SmoothedLoss.of(problem, self.model.values.copy(), softness, quick_round=7)
        self._begin_round()

    def run(self, tol: float, control: Control, steps: int) -> Solution:
        curve: list[float] = []
        patience = Patience(_PATIENCE)
        for step in range(steps + 1):
            squared_norm = self.space.inner(self.model.parameters, self.model)
            primal, mismatch = self.loss.objective(squared_norm)
            curve.append(primal)
            downhill, scaled, steepness = self._gradient()
            gap = mismatch + 0.5 * steepness
            if gap <= tol * primal and (solution := self._certified()).gap <= tol:
                return _finished(solution, tol, "converged", curve)
            reason = _reason_to_stop(
                control, step == steps, patience.has_run_out(primal, gap / (primal or 1.0))
            )
            if reason:
                break
            control.report_convergence(1.0, gap / (primal or 1.0), tol)
            self._step(downhill, scaled)
            if self.loss.end_round(0.5 * steepness, squared_norm, tol):
                self._begin_round()
        return _finished(self._certified(), tol, reason or "max_iter", curve)

    def _begin_round(self) -> None:
        self.intercept += self.loss.settle()
        self._torch_loss = TorchLoss(self.loss.as_losses())
        self._step_sizes = self.space.step_sizes(self.loss.curvature)
        self._last: tuple[Function, Floats, float] | None = None

    def _gradient(self) -> tuple[Floats, Function, float]:
        """The way down, the same with each parameter's step size, and the gradient's squared norm."""
        pulled = self.space.combine(self._torch_loss.pulls(self.loss.decisions)[1])
        downhill = pulled - self.model.parameters
        scaled = self.space.toward(pulled, self.model, self._step_sizes)
        return downhill, scaled, self.space.inner(downhill / self._step_sizes, scaled)

    def _step(self, downhill: Floats, scaled: Function) -> None:
        size, direction = self.space.inner(downhill, scaled), scaled
        if self._last:
            last_direction, last_downhill, last_size = self._last
            momentum = (size - self.space.inner(last_downhill, scaled)) / last_size  # Polak and Ribière's
            carried = scaled.plus(max(0.0, momentum), last_direction)
            if self.space.inner(downhill, carried) > 1e-3 * size:  # or else the two have all but cancelled
                direction = carried
        # The intercept moves too, so that the pulls still sum to zero.
        curvature = self.loss.curvature
        shift = -float(curvature @ direction.values / (curvature.sum() or 1.0))
        along = self.space.inner(self.model.parameters, direction)
        squared_length = self.space.inner(direction.parameters, direction)
        length = self.loss.move((direction.values + shift, along, squared_length), 1e-6)
        self.model = self.model.plus(length, direction)
        self.intercept += length * shift
        self._last = (direction, downhill, size) if length and size > 0 else None
        self.intercept += self.loss.settle()

    def _certified(self) -> Solution:
        return certified(self.space, self.problem, self.model.parameters, self.intercept, self.loss.beta)


def _reason_to_stop(control: Control, last_step: bool, stuck: bool) -> StopReason | None:
    if control.out_of_time():
        return "time_limit"
    return "max_iter" if last_step else "stalled" if stuck else None


def _finished(solution: Solution, tol: float, reason: StopReason, curve: list[float]) -> Solution:
    shown = np.linspace(0, len(curve) - 1, min(len(curve), _CURVE_POINTS + 1)).round().astype(int)
    return replace(judged(solution, tol, reason), loss_curve=[float(curve[step]) for step in shown])
