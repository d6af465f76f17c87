"""Headings, legends, tables, curves and bars, as drawings: quick enough to redraw at each click."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .drawing import Drawing, Path, Text, box, dot, fitted, line, span
from .style import BLUE, GREY, INK, MUTED

ROW = 17  # the height of a line of text
Estimate = tuple[float, float]  # a value, and the half-width of its interval


class Curve(NamedTuple):
    x: Any
    y: Any
    colour: str = BLUE
    style: str = "solid"
    width: float = 2


def heading(title: str, detail: str = "") -> Drawing:
    after = 1.12 * span(title, 12.5) + 8
    drawing = Drawing(after + 0.92 * span(detail, 11.5), ROW + 1)
    return drawing.add(Text(0, 9, title, 12.5, bold=True), Text(after, 9, detail, 11.5, MUTED))


def note(*lines: str, colour: str = MUTED) -> Drawing:
    drawing = Drawing(0.92 * max(span(words, 11.5) for words in lines), ROW * len(lines))
    return drawing.add(*(Text(0, 8 + ROW * k, words, 11.5, colour) for k, words in enumerate(lines)))


def legend(entries: Mapping[str, Sequence[Path | Text]], width: float) -> Drawing:
    """Each label after its sample, which is drawn about (12, 9). Wraps at `width`."""
    drawing, x, y = Drawing(), 0.0, 0
    for label, sample in entries.items():
        entry = Drawing(29 + span(label, 11), ROW).add(*sample, Text(29, 9, label, 11))
        if x and x + entry.width > width:
            x, y = 0, y + ROW
        drawing.place(entry, x, y)
        x += entry.width + 8
    return drawing


def stroke(colour: str, style: str = "solid", width: float = 2, length: float = 24) -> list[Path]:
    """A legend's sample of a line."""
    return [Path(line([(0, 9), (length, 9)]), "none", colour, width, style)]


def table(rows: Sequence[Sequence[str]], lefts: Sequence[float], width: float) -> Drawing:
    """Words in columns that start at `lefts`. The first row holds the titles, and row k is about `middle(k)`."""
    drawing, rooms = Drawing(width, ROW * len(rows)), np.diff([*lefts, width + 10])
    for k, row in enumerate(rows):
        for words, x, room in zip(row, lefts, rooms, strict=True):
            drawing.add(Text(x, middle(k), fitted(words, room - 4, 11), 11, INK if k else MUTED))
    return drawing


def middle(row: int) -> float:
    return ROW * (row + 0.5)


def estimate(values: np.ndarray) -> Estimate | None:
    """A mean, and the half-width of its 95% interval."""
    return (values.mean(), 1.96 * values.std(ddof=1) / np.sqrt(len(values))) if len(values) else None


def near(values: ArrayLike, best: float) -> np.ndarray:
    """The values that can share an axis with the best one without flattening it."""
    return np.extract(np.abs(np.subtract(values, best)) <= 3 * max(abs(best), 1), values)


def plus_minus(estimate: Estimate | None, sign: str = "") -> str:
    """An estimate in words. None is still to come."""
    if estimate is None:
        return "…"
    value, half = estimate
    digits = 0 if isinstance(value, int) else 2 if abs(value) < 10 else 1 if abs(value) < 1000 else 0
    return f"{value:{sign}z,.{digits}f}" + f" ± {half:.{digits}f}" * bool(half)


def axis(values: ArrayLike, start: float, end: float, log: bool = False) -> tuple[Callable, dict[float, str]]:
    """A map from round limits about `values` onto pixels, which stops at its ends, and its ticks by pixel."""
    values = np.log10(values) if log else np.asarray(values, float)
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    locator = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=log)
    ticks = np.array(locator.tick_values(low, high + (high - low < 1e-9)))

    def to_pixels(value: Any) -> np.ndarray:
        return np.interp(np.log10(np.maximum(value, 1e-300)) if log else value, ticks[[0, -1]], [start, end])

    shown = 10.0**ticks if log else ticks.round(9) + 0
    return to_pixels, {float(to_pixels(t)): f"{t / 1000:g}k" if t >= 1000 else f"{t:g}" for t in shown}


def chart(
    title: str,
    label: str,
    curves: Sequence[Curve],
    size: tuple[float, float],
    across: ArrayLike,
    up: ArrayLike,
    marker: float | None = None,
    log: bool = False,
) -> Drawing:
    """Curves over an axis named `label`, with a vertical line at `marker`.

    The axes span the values in `across` and in `up`. A point above or below them is a triangle at the edge.
    """
    drawing, (right, bottom) = Drawing(*size).place(heading(title)), (size[0] - 14, size[1] - 30)
    (to_x, x_ticks), (to_y, y_ticks) = axis(across, 36, right, log), axis(up, bottom, 26)
    for y, words in y_ticks.items():
        drawing.add(Path(line([(36, y), (right, y)]), stroke=GREY, opacity=0.3))
        drawing.add(Text(31, y, words, 10, MUTED, "end"))
    drawing.add(*(Text(x, bottom + 11, words, 10, MUTED, "middle") for x, words in x_ticks.items()))
    drawing.add(Text((36 + right) / 2, bottom + 23, label, 10.5, MUTED, "middle"))
    for curve in curves:
        xs, ys = to_x(curve.x), to_y(curve.y)
        drawing.add(Path(line(zip(xs, ys, strict=True)), "none", curve.colour, curve.width, curve.style))
        for x, y, value in zip(xs, ys, np.asarray(curve.y), strict=True):
            if to_y(value - 1e-6) == to_y(value + 1e-6):
                tip = y + (5 if y == bottom else -5)
                drawing.add(Path(line([(x - 3, y), (x + 3, y), (x, tip)]) + "Z", curve.colour))
    if marker is not None:
        drawing.add(Path(box(to_x(marker), 24, 1, bottom - 24), INK))
    return drawing


def bars(
    title: str,
    rows: Mapping[str, Estimate | None],
    width: float,
    colours: Sequence[str] = (),
    extra: Sequence[str] = (),
    scale: Sequence[float] = (),
    log: bool = False,
) -> Drawing:
    """A row for each estimate: its name, its value, its bar, and the `extra` column, whose title comes first.

    The axis spans the values in `scale`, by default all of them. A bar that runs off it ends in a point.
    """
    names, values = ["", *rows], [title, *map(plus_minus, rows.values())]
    extra = extra or [""] * len(names)
    named, valued, last = (max(span(words, 11) for words in column) + 8 for column in (names, values, extra))
    named = min(named, max(0.4 * width, width - 400))
    drawing = table(list(zip(names, values, extra, strict=True)), [0, named, width - last + 8], width)
    known = [value + side * half for value, half in filter(None, rows.values()) for side in (-1, 1)]
    to_x, _ = axis(scale or [0, *known], named + valued + 4, width - last - 6, log)
    for k, row in enumerate(rows.values(), 1):
        if row is not None:
            (value, half), y, base, end = row, middle(k), to_x(0), to_x(row[0])
            tip = end + 8 * np.sign(end - base) * (to_x(0.999 * value) == end)
            outline = [(base, y - 6), (end, y - 6), (tip, y), (end, y + 6), (base, y + 6)]
            drawing.add(Path(line(outline) + "Z", colours[k - 1] if colours else GREY if k > 1 else BLUE))
            if half and tip == end:
                whisker = line([(to_x(value - half), y), (to_x(value + half), y)]) + dot(end, y, 1)
                drawing.add(Path(whisker, INK, INK, 1.5))
    return drawing.add(Path(box(to_x(0), ROW, 1, ROW * len(rows)), MUTED))
