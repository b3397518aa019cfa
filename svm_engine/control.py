"""How a caller steers long work, and hears how it is going."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from svm_engine.errors import CancelledError
from svm_engine.threads import map_threads, usable_cores

type Spread = Callable[[Callable[[Any, Any, Control], Any], Any, Sequence[Any], Control], list[Any]]


def on_threads[S, T, R](
    function: Callable[[S, T, "Control"], R], shared: S, pieces: Sequence[T], control: "Control"
) -> list[R]:
    return control.map(lambda piece, share: function(shared, piece, share), pieces)


@dataclass(frozen=True)
class Control:
    """The callbacks are called often and from several threads, so they must be cheap."""

    threads: Callable[[], int] = usable_cores
    """Asked again before each parallel step: a job's share changes as other jobs come and go."""
    cancelled: Callable[[], bool] = lambda: False
    report: Callable[[float], None] = lambda fraction: None
    """Hears how much is done, from 0 to 1. A solver may fall back a little."""
    deadline: float = math.inf
    """On the clock of `time.monotonic`."""
    spread: Spread = on_threads
    """Gives  function(shared, piece, a control)  of each piece, in order, wherever it runs them.

    The function is a module's own, and all but the control can be pickled. Pieces are small; `shared`
    is large, and is the same object in each call that a job makes.
    """

    def out_of_time(self) -> bool:
        """Whether to finish with the best result so far. Raises if the work was cancelled."""
        if self.cancelled():
            raise CancelledError("The job was cancelled.")
        return time.monotonic() >= self.deadline

    def report_convergence(self, first: float, current: float, goal: float) -> None:
        """Reports an error's way down from `first` to `goal`, on a log scale."""
        if first > current > goal:
            self.report(math.log(first / current) / math.log(first / goal))

    def limited(self, seconds: float | None, threads: int | None) -> Self:
        """The same control under a user's own limits."""
        return replace(
            self,
            deadline=min(self.deadline, time.monotonic() + (seconds or math.inf)),
            threads=(lambda: min(threads, self.threads())) if threads else self.threads,
        )

    def part(self, start: float, end: float) -> Self:
        """The control of a step that takes the progress from `start` to `end`."""
        return replace(self, report=lambda fraction: self.report(start + fraction * (end - start)))

    def map[T, R](self, function: Callable[[T, Self], R], pieces: Sequence[T]) -> list[R]:
        """Runs independent pieces side by side. Each gets a share of the threads and of the progress."""
        done = [0.0] * len(pieces)
        total, unfinished = 0.0, len(pieces)

        def run(position: int) -> R:
            nonlocal unfinished

            def report(fraction: float) -> None:
                nonlocal total
                total += fraction - done[position]
                done[position] = fraction
                self.report(min(1.0, total / len(pieces)))

            share = replace(self, report=report, threads=lambda: max(1, self.threads() // max(1, unfinished)))
            result = function(pieces[position], share)
            unfinished -= 1
            report(1.0)
            return result

        return map_threads(run, range(len(pieces)), self.threads())
