"""The headline chart: how many times faster than the fastest peer, case by case."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure


def draw(path: Path, cases: list[str], panels: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (title, ratios) in zip(
        figure.subplots(1, len(panels), sharey=True), panels.items(), strict=True
    ):
        bars = axes.barh(cases[::-1], ratios[::-1], color="#0072b2")
        axes.bar_label(bars, fmt="{:.1f}×", padding=3)
        axes.set_title(f"{title}: {geometric_mean(ratios):.1f}× (geometric mean)", loc="left")
        axes.set(xlabel="times faster than the fastest peer", xlim=(0, 1.15 * max(ratios)))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
