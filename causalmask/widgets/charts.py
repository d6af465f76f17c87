"""Headings, legends, curves and bars."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..plots.style import BLUE, GREY, INK
from .drawing import MUTED, Drawing, Path, Text, beside, box, dot, line, span


class Curve(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    style: str = "solid"
    width: float = 2


def heading(title: str, detail: str = "") -> Drawing:
    after = 1.12 * span(title, 13) + 10
    drawing = Drawing(after + 0.92 * span(detail), 20)
    return drawing.add(Text(0, 10, title, 13, bold=True), Text(after, 10, detail, colour=MUTED))


def note(words: str) -> Drawing:
    return Drawing(span(words, 11), 16).add(Text(0, 8, words, 11, MUTED))


def estimate(values: np.ndarray) -> tuple[float, float]:
    """A mean, and the half-width of its 95% interval."""
    return values.mean(), 1.96 * values.std(ddof=1) / np.sqrt(len(values))


def legend(entries: Mapping[str, Sequence[Path | Text]], width: float) -> Drawing:
    """Each label after its sample, which is drawn about (12, 9). Wraps at `width`."""
    drawing, x, y = Drawing(), 0.0, 0
    for label, sample in entries.items():
        entry = beside(
            Drawing(24, 18).add(*sample), Drawing(span(label, 11)).add(Text(0, 9, label, 11)), gap=5
        )
        if x and x + entry.width > width:
            x, y = 0, y + 18
        drawing.place(entry, x, y)
        x += entry.width + 12
    return drawing


def stroke(colour: str, style: str = "solid", width: float = 2) -> list[Path]:
    """A legend's sample of a line."""
    return [Path(line([(0, 9), (24, 9)]), "none", colour, width, style)]


def axis(values: ArrayLike, start: float, end: float, log: bool = False) -> tuple[Callable, dict[float, str]]:
    """A map from round limits about `values` onto pixels, and the labels of its ticks by pixel."""
    values = np.log10(values) if log else np.asarray(values, float)
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=log)
    ticks = np.array(locator.tick_values(low, high + (high - low < 1e-9)))

    def to_pixels(value: Any) -> np.ndarray:
        return np.interp(np.log10(value) if log else value, ticks[[0, -1]], [start, end])

    shown = 10.0**ticks if log else ticks.round(9) + 0
    return to_pixels, {float(to_pixels(t)): f"{t / 1000:g}k" if t >= 1000 else f"{t:g}" for t in shown}


def rule(drawing: Drawing, ticks: Mapping[float, str], right: float) -> None:
    """Add a faint line across at each tick of a y axis, with its label."""
    for y, words in ticks.items():
        drawing.add(Path(line([(36, y), (right, y)]), stroke=GREY, opacity=0.3))
        drawing.add(Text(31, y, words, 10, MUTED, "end"))


def chart(
    title: str,
    label: str,
    curves: Sequence[Curve],
    size: tuple[float, float],
    marker: float | None = None,
    log: bool = False,
    include: Sequence[float] = (),
) -> Drawing:
    """Curves over an axis named `label`, with a vertical line at `marker`. The y axis spans `include` too."""
    drawing, (right, bottom) = Drawing(*size).place(heading(title)), (size[0] - 14, size[1] - 34)
    marked = [] if marker is None else [marker]
    to_x, x_ticks = axis(np.hstack([marked, *(c.x for c in curves)]), 36, right, log)
    to_y, y_ticks = axis(np.hstack([include, *(c.y for c in curves)]), bottom, 28)
    rule(drawing, y_ticks, right)
    drawing.add(*(Text(x, bottom + 11, words, 10, MUTED, "middle") for x, words in x_ticks.items()))
    drawing.add(Text((36 + right) / 2, bottom + 26, label, 11, MUTED, "middle"))
    for curve in curves:
        if points := list(zip(to_x(curve.x), to_y(curve.y), strict=True)):
            drawing.add(Path(line(points), "none", curve.colour, curve.width, curve.style))
    return drawing.add(*(Path(line([(to_x(x), 26), (to_x(x), bottom)]), stroke=INK) for x in marked))


def bars(
    title: str, rows: Sequence[tuple[float, float] | None], colours: Sequence[str], width: float
) -> Drawing:
    """A bar for each (mean, half-width of its interval), 22 pixels apart under a title. None is still to come."""
    drawing = Drawing(width, 22 * len(rows) + 22).add(Text(0, 10, title, 11, MUTED))
    ends = [0.0, *(row[0] + side * row[1] for row in rows if row for side in (-1, 1))]
    room = 96 if any(row and row[1] for row in rows) else 48
    to_x, _ = axis(ends, room, width)
    for k, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        y = 33 + 22 * k
        if row is None:
            drawing.add(Text(0, y, "playing…", colour=MUTED))
            continue
        mean, half = row
        left, right = sorted(to_x([0, mean]))
        digits = 0 if isinstance(mean, int) else 2 if abs(mean) < 10 else 1
        words = f"{mean:.{digits}f}" + f" ± {half:.{digits}f}" * bool(half)
        drawing.add(Text(0, y, words), Path(box(left, y - 7, max(right - left, 1), 14), colour, opacity=0.8))
        if half:
            drawing.add(*whisker((to_x(mean - half), y), (to_x(mean + half), y), INK, 1.5))
    return drawing.add(Path(line([(to_x(0), 22), (to_x(0), drawing.height)]), stroke=MUTED))


def whisker(low: tuple[float, float], high: tuple[float, float], colour: str, radius: float) -> list[Path]:
    """An interval, with a dot at its middle."""
    x, y = np.add(low, high) / 2
    return [Path(line([low, high]), "none", colour, 1.5), Path(dot(x, y, radius), colour)]


def labels(names: Sequence[str], width: float) -> Drawing:
    """The names of the rows of `bars`. The first is the user's own."""
    rows = (Text(0, 33 + 22 * k, name, bold=not k) for k, name in enumerate(names))
    return Drawing(width, 22 * len(names) + 22).add(*rows)
