"""The settings that the automatic search can visit: steps of a fixed ratio from the defaults."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from svm_engine.training.examples import Examples
from svm_engine.training.options import Options
from svm_engine.training.tuning.rules import Setting


@dataclass(frozen=True)
class Axis:
    values: list[float]
    """Rising."""
    centre: int
    surveyed: Sequence[int]
    """Steps from the centre that the first survey covers."""

    @classmethod
    def about(cls, centre: float, ratio: int, below: int, above: int, surveyed: Sequence[int]) -> Axis:
        return cls([centre * float(ratio) ** step for step in range(-below, above + 1)], below, surveyed)


class Lattice:
    def __init__(self, names: list[str], settled: Options, examples: Examples) -> None:
        """`settled` holds the defaults as numbers."""
        self.axes = {name: _axis(name, settled, examples) for name in sorted(names)}
        self._may_be_narrow = settled.kernel == "rbf" and "gamma" in names

    def survey(self) -> list[Setting]:
        lines = [[(name, a.values[a.centre + step]) for step in a.surveyed] for name, a in self.axes.items()]
        settings = self._nearest_first(list(itertools.product(*lines)))
        # From a flat survey no climb would find its way to a much narrower kernel.
        probes = [{"C": 1, "gamma": step} for step in (7, 10)] if self._may_be_narrow else []
        return settings + self._moved(settings[0], probes)

    def neighbours(self, setting: Setting) -> list[Setting]:
        """A step along each axis, and along the ridge where a wider kernel makes up for a higher C."""
        moves = [{name: step} for name in self.axes for step in (-1, 1)]
        if {"C", "gamma"} <= self.axes.keys():
            moves += [{"C": step, "gamma": -step} for step in (-1, 1)]
        return self._nearest_first(self._moved(setting, moves))

    def _moved(self, setting: Setting, moves: list[dict[str, int]]) -> list[Setting]:
        """Where each move leads, unless that is off the lattice."""
        found = []
        for move in moves:
            places = {
                name: self.axes[name].values.index(value) + move.get(name, 0) for name, value in setting
            }
            if all(0 <= at < len(self.axes[name].values) for name, at in places.items()):
                found.append(tuple((name, self.axes[name].values[at]) for name, at in places.items()))
        return found

    def _nearest_first(self, settings: list[Setting]) -> list[Setting]:
        """So that of settings with equal scores, the one most like the defaults wins."""

        def distance(setting: Setting) -> float:
            return sum((self.axes[n].values.index(value) - self.axes[n].centre) ** 2 for n, value in setting)

        return sorted(settings, key=distance)


def _axis(name: str, settled: Options, examples: Examples) -> Axis:
    match name:
        case "C":
            # An unscaled target needs a C in its own units, and weights multiply it.
            is_raw = examples.task == "regress" and settled.scale != "auto"
            usual = (examples.level_and_spread[1] if is_raw else 1.0) / examples.costs.mean()
            surveyed = range(-4, 3) if settled.kernel == "linear" else range(-1, 4)
            return Axis.about(_power_of_two(usual), 4, 12, 8, surveyed)
        case "gamma":
            surveyed = range(-4, 5 if settled.kernel == "rbf" else 1, 2)
            return Axis.about(_power_of_two(float(settled.gamma or 1.0)), 2, 14, 14, surveyed)
        case "epsilon":
            return Axis.about(_power_of_two(examples.level_and_spread[1] / 8), 2, 7, 3, [0])
    return Axis([1, 2, 3, 4, 5, 6, 7], 2, [-1, 0, 1])


def _power_of_two(number: float) -> float:
    return math.ldexp(1.0, round(math.log2(number)))
