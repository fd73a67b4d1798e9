"""Rounds of short slices, and the rows that they make."""

import random
from collections.abc import Callable
from statistics import median, quantiles
from typing import TypeVar

from tests.bench.stage import CONTENDERS

T = TypeVar("T")
Figures = dict[str, list[float]]  # by contender, one for each round
Slices = dict[str, list[dict[str, float]]]


def alternate(targets: dict[str, T], measure: Callable[[T], dict[str, float]], rounds: int = 60) -> Slices:
    """Takes turns in a shuffled order. The first tenth of the rounds only warms up."""
    dice = random.Random(1)
    slices: Slices = {name: [] for name in targets}
    for _ in range(rounds + rounds // 10):
        for name in dice.sample(list(targets), len(targets)):
            slices[name].append(measure(targets[name]))
    return {name: each[-rounds:] for name, each in slices.items()}


def pick(slices: Slices, field: str) -> Figures:
    return {name: [one[field] for one in each] for name, each in slices.items()}


def row(measure: str, figures: Figures, verdict: str) -> None:
    cells = [f"{median(figures[name]):.1f}" if name in figures else "" for name in CONTENDERS]
    print("|", " | ".join([measure, *cells, verdict]), "|", flush=True)


def ratio(ours: list[float], theirs: list[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    if len(ratios) == 1:
        return f"{ratios[0]:.2f}"
    low, middle, high = quantiles(ratios)
    return f"{middle:.2f} ({low:.2f} to {high:.2f})"


def compare(measure: str, figures: Figures) -> None:
    better_peer = min(figures["nginx"], figures["HAProxy"], key=median)
    row(measure, figures, ratio(figures["Backstop"], better_peer))


def compare_with_own(measure: str, figures: Figures, other: str) -> None:
    row(measure, figures, f"{ratio(figures['Backstop'], figures[other])} of {other}")
