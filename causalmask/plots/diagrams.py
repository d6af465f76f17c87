"""A causal graph drawn three ways: in layers, about one type, and as a cause × effect matrix."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import networkx as nx

from ..graphs import BASES, Edge, causal_order, compare_graphs, layers
from .charts import heading, legend, stroke
from .drawing import Drawing, Path, Point, Text, arrow, box, counted, dot, fitted, line, span, stacked
from .style import BLUE, GREY, INK, MUTED, ORANGE, PAPER, PURPLE, RED, YELLOW

Names = Sequence[Hashable]
Kinds = Mapping[str, Collection[Edge]]  # the edges to draw in each of LOOKS; a dict gives their attributes
FEW = 8  # types: with more, the arrows of a whole graph cross too often to follow

# A colour, line style and line width for arrows, and a shape for cells, so that colour is never the only cue.
LOOKS = {
    kind: look
    for look, kinds in {
        (BLUE, "solid", 1.6, "square"): ["edge", "right", "test", "ancestor found", "allowed"],
        (RED, "dashed", 1.6, "cross"): ["false", "backwards", "wrongly forbidden"],
        (GREY, "dotted", 1.6, "ring"): ["missing", "missed", "tied", "wrongly allowed"],
        (ORANGE, "dashed", 1.6, "disc"): ["time order", "active"],
        (INK, "solid", 3.2, "frame"): ["required", "pin", "true edge"],
        (PURPLE, "dashdot", 1.6, "bar"): ["forbidden"],
        (ORANGE, "solid", 4.5, "frame"): ["refused cycle"],
        (YELLOW, "solid", 9, "cell"): ["just changed"],
    }.items()
    for kind in kinds
}


class Link(NamedTuple):
    kind: str
    cause: Hashable
    effect: Hashable
    evidence: str  # of a discovered edge, in words
    size: float  # smaller for a less stable edge


def sort_edges(graph: nx.DiGraph, truth: nx.DiGraph | None) -> dict[str, Collection[Edge]]:
    """The edges by whether they are right or, with no truth, by what their direction rests on."""
    kinds: dict[str, dict] = {}
    if truth is not None:
        kinds = {"missing": {e: {} for e in truth.edges if not graph.has_edge(*e)}, "right": {}, "false": {}}
    for edge, data in graph.edges.items():
        basis = data["basis"] if data.get("basis") in BASES else "edge"
        kind = basis if truth is None else "right" if truth.has_edge(*edge) else "false"
        kinds.setdefault(kind, {})[edge] = data
    return {**kinds}


def score(title: str, graph: nx.DiGraph, truth: nx.DiGraph | None) -> Drawing:
    detail = counted(len(graph.edges), "edge") if truth is None else repr(compare_graphs(graph, truth))
    return heading(title, detail)


def against(
    title: str, graph: nx.DiGraph, truth: nx.DiGraph, width: float, height: float, **more: Any
) -> Drawing:
    """A graph and `more` kinds of edge, under its score: in layers while that is clear, and otherwise as a matrix."""
    picture = whole(truth, sort_edges(graph, truth) | more, len(truth) <= FEW, width, height - 22)
    return stacked(score(title, graph, truth), picture, gap=4)


def whole(frame: nx.DiGraph, kinds: Kinds, arrows: bool, width: float, height: float) -> Drawing:
    """Every edge, over a legend: as `arrows` in the layers of `frame`, or else as a matrix in its order."""
    words = key(kinds, width, arrows)
    room = width, height - words.height - 4
    picture = layered(frame, kinds, *room) if arrows else matrix(causal_order(frame), kinds, *room)
    return stacked(picture, words, gap=4)


def key(kinds: Kinds, width: float, arrows: bool = False, cells: bool = False) -> Drawing:
    """A legend that counts each kind of edge, with a sample of its arrow, its cell's mark, or both."""
    entries: dict[str, list[Path]] = {}
    for kind, edges in kinds.items():
        sample = stroke(*LOOKS[kind][:3], length=11 if cells else 24) if arrows else []
        entries[f"{kind} ({len(edges)})"] = sample + [mark(kind, 19, 9, 6.5)] * (cells or not arrows)
    if any(link.size < 1 for link in _links(kinds)):
        entries["size and %: stability"] = []
    return legend({} if list(kinds) == ["edge"] else entries, width)


def mark(kind: str, x: float, y: float, r: float) -> Path:
    """The sign for a kind of edge in a cell of half-width `r`."""
    (colour, *_, shape), s = LOOKS[kind], 0.7 * r
    if shape in ("square", "disc", "cell"):
        s = r if shape == "cell" else s
        return Path(box(x - s, y - s, 2 * s, 2 * s, s if shape == "disc" else 0), colour)
    outlines = {
        "ring": dot(x, y, 0.9 * s),
        "cross": line([(x - s, y - s), (x + s, y + s)]) + line([(x - s, y + s), (x + s, y - s)]),
        "frame": box(x - 0.9 * r, y - 0.9 * r, 1.8 * r, 1.8 * r),
        "bar": line([(x - r, y), (x + r, y)]),
    }
    return Path(outlines[shape], "none", colour, min(max(r / 5, 1), 2.5))


def matrix(
    names: Names,
    kinds: Kinds,
    width: float,
    height: float,
    click: str | None = None,
    shades: Mapping[Edge, tuple[str, float, str]] | None = None,
    row: Hashable | None = None,
    columns: Names | None = None,
    titles: tuple[str, str] = ("cause", "effect"),
) -> Drawing:
    """`names` down the side and, unless `columns` differ, along the top. The `row` is outlined.

    `shades` gives cells a colour, an opacity and words. A click sends `click`, the row and the column.
    """
    diagonal = {(name, name): (GREY, 0.25, "") for name in names if columns is None}
    columns = names if columns is None else columns
    drawing, cells = _margins(names, columns, titles, width, height, 58 if shades else 28, click)
    wide, high = cells.width / (len(columns) or 1), cells.height / (len(names) or 1)
    down, across = ({name: k for k, name in enumerate(side)} for side in (names, columns))

    rules = [box(0, k * high, cells.width, high) for k in down.values()]
    rules += [box(k * wide, 0, wide, cells.height) for k in across.values()]
    cells.add(Path("".join(rules), PAPER, GREY, 0.6, opacity=0.4))
    roomy = bool(shades and wide > 36 and high > 24)  # enough for words under the mark
    for (i, j), (colour, opacity, words) in {**(shades or {}), **diagonal}.items():
        x, y = across[j] * wide, down[i] * high
        cells.add(Path(box(x, y, wide, high), colour, opacity=opacity))
        cells.add(*[Text(x + wide / 2, y + 0.7 * high, words, 11, anchor="middle")] * roomy)
    rise, r, tips = (0.3, 6, {}) if roomy else (0.5, min(high, wide) / 2, dict[str, str]())
    for kind, i, j, evidence, size in _links(kinds):
        cells.add(mark(kind, (across[j] + 0.5) * wide, (down[i] + rise) * high, r * size))
        tips |= {f"{down[i]},{across[j]}": evidence} if evidence else {}
    if row is not None:
        cells.add(Path(box(0, down[row] * high, cells.width, high), "none", ORANGE, min(high / 6, 2)))
    cells.data = {"grid": [[*map(str, names)], [*map(str, columns)], tips], "click": click and [click]}
    return drawing


def _margins(
    rows: Names,
    columns: Names,
    titles: Sequence[str],
    width: float,
    height: float,
    most: float,
    click: str | None,
) -> tuple[Drawing, Drawing]:
    """The labels of a matrix, and its last part, which is blank for the cells. Untitled rows have no labels."""
    n, m = len(rows) or 1, len(columns) or 1
    size = min(11, 0.9 * (height - 20) / n, 0.9 * (width - 20) / m)
    longest = [max([0, *(span(str(name), size) for name in side)]) * (size >= 6) for side in (rows, columns)]
    side = min(longest[0], max(0.6 * width - 4 * m, 0)) if titles[0] else 0
    over = min(longest[1], 0.36 * height)
    left, slanted = side + 20, width - side - 20 - 0.6 * over >= 14 * m
    angle, top, overhang = (45, 0.7 * over + 24, 0.6 * over) if slanted else (90, over + 18, 0)
    wide = min((width - left - overhang - 1) / m, most)
    high = min((height - top) / n, max(wide, 13 if side else 0))
    wide = min(wide, 1.7 * high)

    drawing, cells = Drawing(left + m * wide + overhang), Drawing(m * wide, n * high)
    drawing.add(Text(6, top + cells.height / 2, titles[0], 11, MUTED, "middle", angle=90))
    drawing.add(Text(left + cells.width / 2, 6, titles[1], 11, MUTED, "middle"))
    for k, name in enumerate(rows if side else []):
        label = Text(left - 4, top + (k + 0.5) * high, fitted(name, side, size), min(size, high), INK, "end")
        drawing.group(click=click and [click, k, k]).add(label)
    for k, name in enumerate(columns if over else []):
        x = left + (k + 0.5) * wide
        drawing.add(Text(x, top - 4, fitted(name, over, size), min(size, wide), angle=angle))
    return drawing.place(cells, left, top), cells


def layered(
    frame: nx.DiGraph, kinds: Kinds, width: float, height: float, names: Names = (), selected: object = None
) -> Drawing:
    """The types in the layers of `frame`, causes at the top.

    Given `names`, a click sends "type" or "pair", and places in that list, and pointing at a type picks out its edges.
    """
    halves = {name: min(span(str(name), 11), 150) / 2 + 7 for name in frame}
    per_row = max(int(width // (2 * max(halves.values(), default=1) + 6)), 1)
    rows = [layer[k : k + per_row] for layer in layers(frame) for k in range(0, len(layer), per_row)]
    pitch = min(max((height - 28) / max(len(rows) - 1, 1), 30), 64)
    places: dict[Hashable, Point] = {}
    for depth, row in enumerate(rows):
        # Under their causes, so that fewer edges cross.
        row.sort(key=lambda name: fmean([places[cause][0] for cause in frame.pred[name]] or [width / 2]))
        gap = min(width / len(row), 2 * max(halves[name] for name in row) + 40)
        for k, name in enumerate(row):
            places[name] = width / 2 + (k - (len(row) - 1) / 2) * gap, 14 + depth * pitch
    drawing = Drawing(width, 28 + pitch * max(len(rows) - 1, 0))
    for link in _links(kinds):
        i, j = link.cause, link.effect
        curve = _route(places[i], places[j], halves[i], halves[j], pitch, width)
        _arrow(drawing, link, curve, names, 0.5 if len(kinds[link.kind]) > 40 else 1)
    for name, (x, y) in places.items():
        outline, chosen = box(x - halves[name], y - 10, 2 * halves[name], 20, 6), name == selected
        place = names.index(name) if names else None
        group = drawing.group(click=["type", place] if names else None, focus=place)
        group.add(Path(outline, PAPER, ORANGE if chosen else MUTED, 3.5 if chosen else 1))
        group.add(Text(x, y, fitted(name, 150, 11), 11, anchor="middle"))
    return drawing


def about(centre: Hashable, kinds: Kinds, width: float, height: float, names: Names) -> Drawing:
    """One type between its causes and its effects. Each arrow has a row to itself. Clicks are those of `layered`."""
    links = [link for link in _links(kinds) if centre in (link.cause, link.effect)]
    causes = sorted({link.cause for link in links} - {centre}, key=names.index)
    effects = sorted({link.effect for link in links} - {centre}, key=names.index)
    count, room, middle = max(len(causes), len(effects), 1), min(0.3 * width, 130), width / 2
    pitch = min(max((height - 18) / count, 12), 26)
    drawing = Drawing(width, 18 + max(pitch * count, 130))
    for others, noun, x, anchor in (causes, "cause", room, "end"), (effects, "effect", width - room, "start"):
        drawing.add(Text(x, 8, f"its {counted(len(others), noun)}", 11, MUTED, anchor))
        for k, name in enumerate(others):
            label = Text(x, 18 + (k + 0.5) * pitch, fitted(name, room, 11), 11, anchor=anchor)
            drawing.group(click=["type", names.index(name)]).add(label)
    for link in links:
        into = link.effect == centre
        y = 18 + pitch * (0.5 + (causes.index(link.cause) if into else effects.index(link.effect)))
        start, end = (room + 5, middle - 13) if into else (middle + 13, width - room - 5)
        drawing.add(Text(start + 2, y - 8, link.evidence if pitch > 18 else "", 9, MUTED))
        _arrow(drawing, link, [(start, y), (end, y)], names)
    drawing.add(Path(box(middle - 12, 16, 24, drawing.height - 16, 6), PAPER, ORANGE, 2))
    words = fitted(centre, 0.8 * drawing.height)
    return drawing.add(Text(middle, 8 + drawing.height / 2, words, anchor="middle", bold=True, angle=90))


def _links(kinds: Kinds) -> Iterator[Link]:
    for kind, edges in kinds.items():
        for edge in edges:
            data = edges[edge] if isinstance(edges, dict) else {}
            words = [data.get("basis"), f"{data['stability']:.0%}" if "stability" in data else None]
            yield Link(kind, *edge, ", ".join(filter(None, words)), 0.4 + 0.6 * data.get("stability", 1))


def _arrow(drawing: Drawing, link: Link, points: list[Point], names: Names, weight: float = 1) -> None:
    colour, style, width, _ = LOOKS[link.kind]
    shaft, head = arrow(points, colour, style, width * link.size * weight)
    if names:
        ends = [names.index(link.cause), names.index(link.effect)]
        tip = f"{link.cause} → {link.effect}: {link.evidence or link.kind}"
        drawing = drawing.group(click=["pair", *ends], keys=ends, tip=tip)
        drawing.add(Path(shaft.steps, "none", PAPER, 11, opacity=0))  # a wider target for the mouse
    drawing.add(shaft._replace(opacity=weight), head._replace(opacity=weight))


def _route(start: Point, end: Point, half: float, end_half: float, pitch: float, width: float) -> list[Point]:
    """A curve between two boxes: direct where it can be, and round the side where boxes lie between."""
    (x0, y0), (x1, y1) = start, end
    rows, down = round(abs(y1 - y0) / pitch), math.copysign(1, y1 - y0)
    if not rows:
        return [(x0, y0 + 10), (x0, y0 + 0.6 * pitch), (x1, y1 + 0.6 * pitch), (x1, y1 + 10)]
    if rows == 1 or abs(x1 - x0) > 1.5 * (half + end_half):
        lean, aside = 0.6 * math.tanh((x1 - x0) / 150), 18 * (down < 0)  # an edge up passes its reverse
        return [(x0 + half * lean + aside, y0 + 10 * down), (x1 - end_half * lean + aside, y1 - 10 * down)]
    side = math.copysign(1, x0 + x1 - width) if abs(x0 + x1 - width) > 1 else (-1) ** rows * down
    x0, x1 = x0 + side * half, x1 + side * end_half
    far = side * max(side * x0, side * x1) + side * (18 + 9 * rows + 14 * (down < 0))
    far = min(max(far, -10), width + 10)
    return [(x0, y0 + 4 * down), (far, y0 + 12 * down), (far, y1 - 14 * down), (x1, y1 - 4 * down)]
