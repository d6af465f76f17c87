"""One description of a picture, which a widget shows as SVG and `paint` puts on matplotlib axes.

Positions are in pixels from the top left corner. Every shape is a path or a line of text.
"""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from .style import BLUE, INK, MUTED, PAPER

THEMED = {INK: "var(--ink)", PAPER: "var(--paper)", MUTED: "var(--muted)", BLUE: "var(--blue)"}
DASHES = {"solid": (), "dashed": (6, 3), "dotted": (1.5, 3), "dashdot": (8, 3, 1.5, 3)}

Point = tuple[float, float]


class Path(NamedTuple):
    steps: str  # in SVG's notation, with only M, L, C and Z
    fill: str = "none"
    stroke: str = "none"
    width: float = 1
    style: str = "solid"
    opacity: float = 1

    def svg(self) -> str:
        look = f"fill:{THEMED.get(self.fill, self.fill)};opacity:{self.opacity:.2f}"
        if self.stroke != "none":
            look += f";stroke:{THEMED.get(self.stroke, self.stroke)};stroke-width:{self.width}"
        if dashes := DASHES[self.style]:
            look += f";stroke-dasharray:{','.join(map(str, dashes))}"
        return f'<path d="{self.steps}" style="{look}"/>'


class Text(NamedTuple):
    x: float
    y: float  # of the middle of the letters
    words: str
    size: float = 12
    colour: str = INK
    anchor: str = "start"  # or "middle" or "end"
    bold: bool = False
    angle: float = 0  # anticlockwise, in degrees

    def svg(self) -> str:
        look = f"font-size:{self.size:.1f}px;fill:{THEMED.get(self.colour, self.colour)}"
        place = f"translate({self.x:.1f} {self.y:.1f})" + f" rotate({-self.angle})" * bool(self.angle)
        return (
            f'<text transform="{place}" y="{0.35 * self.size:.1f}" text-anchor="{self.anchor}" '
            f'style="{look}{";font-weight:600" * self.bold}">{escape(self.words)}</text>'
        )


@dataclass
class Drawing:
    """Shapes, painted in order. `data` tells the browser how they answer the mouse.

    click: what to send to Python. tip: words to show under the pointer. grid: the names of the rows and
    columns of a matrix, whose cell is added to `click`. focus, keys: pointing at a `focus` dims each
    drawing that has `keys` and lacks that one.
    """

    width: float = 0
    height: float = 0
    data: dict[str, object] = field(default_factory=dict)
    parts: list["Path | Text | tuple[float, float, Drawing]"] = field(default_factory=list)

    def add(self, *shapes: Path | Text) -> "Drawing":
        self.parts += shapes
        return self

    def place(self, other: "Drawing", x: float = 0, y: float = 0) -> "Drawing":
        """Put another drawing on this one, which grows to hold it."""
        self.parts.append((x, y, other))
        self.width, self.height = max(self.width, x + other.width), max(self.height, y + other.height)
        return self

    def group(self, **data: object) -> "Drawing":
        """A new layer whose shapes answer the mouse together."""
        self.place(layer := Drawing(data=data))
        return layer

    def svg(self) -> str:
        box = f"0 0 {self.width:.0f} {self.height:.0f}"
        return f'<svg viewBox="{box}" width="{self.width:.0f}">{self._group(0, 0)}</svg>'

    def _group(self, x: float, y: float) -> str:
        shift = f' transform="translate({x:.1f} {y:.1f})"' if x or y else ""
        data = "".join(f' data-{k}="{escape(json.dumps(v))}"' for k, v in self.data.items() if v is not None)
        parts = (p.svg() if isinstance(p, Path | Text) else p[2]._group(p[0], p[1]) for p in self.parts)
        return f"<g{shift}{data}>{''.join(parts)}</g>"


def beside(*drawings: Drawing, gap: float = 16) -> Drawing:
    row = Drawing()
    for drawing in drawings:
        row.place(drawing, row.width and row.width + gap)
    return row


def stacked(*drawings: Drawing, gap: float = 8) -> Drawing:
    column = Drawing()
    for drawing in drawings:
        column.place(drawing, 0, column.height and column.height + gap)
    return column


def line(points: Iterable[Point], join: str = "L") -> str:
    """Straight steps through the points, or with `join` "C" a Bézier curve that four of them control."""
    first, *rest = [f"{x:.1f} {y:.1f}" for x, y in points] or ["0 0"]
    return f"M{first}{join}{' '.join(rest or [first])}"


def box(x: float, y: float, width: float, height: float, radius: float = 0) -> str:
    right, bottom, r = x + width, y + height, min(radius, width / 2, height / 2)
    if not r:
        return line([(x, y), (right, y), (right, bottom), (x, bottom)]) + "Z"
    k = 0.448 * r  # makes each corner a quarter of a circle
    corners = [
        [(right - r, y), (right - k, y), (right, y + k), (right, y + r)],
        [(right, bottom - r), (right, bottom - k), (right - k, bottom), (right - r, bottom)],
        [(x + r, bottom), (x + k, bottom), (x, bottom - k), (x, bottom - r)],
        [(x, y + r), (x, y + k), (x + k, y), (x + r, y)],
    ]
    return "M" + "L".join(line(corner, "C")[1:] for corner in corners) + "Z"


def dot(x: float, y: float, radius: float) -> str:
    return box(x - radius, y - radius, 2 * radius, 2 * radius, radius)


def arrow(points: Sequence[Point], colour: str, style: str = "solid", width: float = 1.5) -> list[Path]:
    """A straight line between two points, or the Bézier curve of four, with a head."""
    tip = complex(*points[-1])
    back = complex(*points[-2]) - tip
    back *= (5 + 1.5 * min(width, 3)) / (abs(back) or 1)
    head = [(p.real, p.imag) for p in (tip, tip + back * (1 + 0.42j), tip + back * (1 - 0.42j))]
    shaft = line(points, "C" if len(points) == 4 else "L")
    return [Path(shaft, "none", colour, width, style), Path(line(head) + "Z", colour)]


def span(words: str, size: float = 12) -> float:
    """About how wide these words are, erring on the wide side."""
    ems = (1 if unicodedata.east_asian_width(c) in "WF" else 0.68 if c.isupper() else 0.57 for c in words)
    return size * sum(ems)


def fitted(name: object, room: float, size: float = 12) -> str:
    """A name, less its middle if it needs more than `room`: names often differ only at one end."""
    words = str(name)
    if (needed := span(words, size)) <= room + 1:
        return words
    keep = max(int(len(words) * room / needed / 2 - 0.5), 1)
    return f"{words[:keep]}…{words[-keep:]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
