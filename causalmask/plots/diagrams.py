"""A causal graph drawn three ways: in layers, about one type, and as a cause × effect matrix."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from statistics import fmean

import networkx as nx

from ..graphs import Edge, causal_order, compare_graphs, layers
from .charts import heading, legend, stroke
from .drawing import (
    MUTED,
    PAPER,
    Drawing,
    Path,
    Point,
    Text,
    arrow,
    box,
    counted,
    dot,
    fitted,
    line,
    span,
    stacked,
)
from .style import BLUE, GREY, INK, ORANGE, PURPLE, RED

Kinds = Mapping[
    str, Collection[Edge]
]  # the edges to draw in each of LOOKS; a dict also gives their attributes
HALO = "#F0E442"  # Okabe and Ito's yellow
FEW = 8  # types: with more, the arrows of a whole graph cross too often to follow
BASES = ("test", "pin", "time order")  # what the direction of a discovered edge can rest on

# A colour, line style and line width for arrows, and a shape for cells, so that colour is never the only cue.
LOOKS = {
    "just changed": (HALO, "solid", 9, "cell"),
    "missing": (GREY, "dotted", 1.6, "ring"),
    "right": (BLUE, "solid", 1.6, "square"),
    "false": (RED, "dashed", 1.6, "cross"),
    "time order": (ORANGE, "dashed", 1.6, "disc"),
    "required": (INK, "solid", 3.2, "frame"),
    "forbidden": (PURPLE, "dashdot", 1.6, "bar"),
    "refused cycle": (ORANGE, "solid", 4.5, "diamond"),
}
LOOKS |= dict.fromkeys(["edge", "test", "ancestor found", "allowed"], LOOKS["right"])
LOOKS |= dict.fromkeys(["backwards", "wrongly forbidden"], LOOKS["false"])
LOOKS |= dict.fromkeys(["tied", "missed", "wrongly allowed"], LOOKS["missing"])
LOOKS |= {"pin": LOOKS["required"], "active": LOOKS["time order"], "true edge": (INK, "solid", 1, "frame")}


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
    return heading(
        title, counted(len(graph.edges), "edge") if truth is None else repr(compare_graphs(graph, truth))
    )


def whole(
    frame: nx.DiGraph, kinds: Kinds, width: float, height: float, arrows: bool | None = None
) -> Drawing:
    """Every edge, over a legend: as `arrows` in the layers of `frame`, or else as a matrix; by default, by size."""
    arrows = len(frame) <= FEW if arrows is None else arrows
    words = key(kinds, width, arrows)
    room = width, height - words.height - 4
    return stacked(
        layered(frame, kinds, *room) if arrows else matrix(causal_order(frame), kinds, *room), words, gap=4
    )


def key(kinds: Kinds, width: float, arrows: bool = False, cells: bool = False) -> Drawing:
    """A legend that counts each kind of edge, with a sample of its arrow, its cell's mark, or both."""
    entries: dict[str, list[Path]] = {}
    for kind, edges in kinds.items():
        sample = stroke(*LOOKS[kind][:3]) if arrows else [mark(kind, 18, 9, 6.5)]
        if arrows and cells:
            sample = [sample[0]._replace(steps=line([(0, 9), (11, 9)])), mark(kind, 20, 9, 6.5)]
        entries[f"{kind} ({len(edges)})"] = sample
    if any(_evidence(edges, edge)[1] < 1 for edges in kinds.values() for edge in edges):
        entries["size and %: stability"] = []
    return legend({} if list(kinds) == ["edge"] else entries, width)


def mark(kind: str, x: float, y: float, r: float) -> Path:
    """The sign for a kind of edge in a cell of half-width `r`."""
    (colour, *_, shape), s = LOOKS[kind], 0.65 * r
    if shape in ("square", "cell", "disc"):
        s = r if shape == "cell" else 1.1 * s
        return Path(box(x - s, y - s, 2 * s, 2 * s, s * (shape == "disc")), colour)
    corners: dict[str, list[Point]] = {
        "cross": [(-s, -s), (s, s), (0, 0), (-s, s), (s, -s)],
        "frame": [(-r, -r), (r, -r), (r, r), (-r, r), (-r, -r), (r, -r)],
        "bar": [(-r, 0), (r, 0)],
        "diamond": [(-r, 0), (0, -r), (r, 0), (0, r), (-r, 0)],
    }
    steps = dot(x, y, s) if shape == "ring" else line((x + 0.9 * a, y + 0.9 * b) for a, b in corners[shape])
    return Path(steps, "none", colour, min(max(r / 5, 1), 2.5))


def matrix(
    names: Sequence[Hashable],
    kinds: Kinds,
    width: float,
    height: float,
    click: str | None = None,
    shades: Mapping[Edge, tuple[str, float, str]] | None = None,
    row: Hashable | None = None,
    columns: Sequence[Hashable] | None = None,
    titles: tuple[str, str] = ("cause", "effect"),
) -> Drawing:
    """`names` down the side and, unless `columns` differ, along the top. The `row` is outlined.

    `shades` gives cells a colour, an opacity and words. A click sends `click`, the row and the column.
    The last part of the drawing holds the cells.
    """
    columns = names if columns is None else columns
    (down, across), n, m = (
        ({name: k for k, name in enumerate(s)} for s in (names, columns)),
        len(names),
        len(columns),
    )
    size = min(11, 0.9 * min((height - 20) / (n or 1), (width - 20) / (m or 1)))
    side, over = [max((span(str(name), size) for name in s), default=0.0) for s in (names, columns)]
    side, over = (
        (min(side, 0.6 * width - 4 * m) * bool(titles[0]), min(over, 0.36 * height)) if size >= 6 else (0, 0)
    )
    overhang = (
        0.6 * over if width - side - 20 - 0.6 * over >= 14 * m else 0
    )  # of slanted names, if there is room
    left, wide = side + 20, min((width - side - 21 - overhang) / (m or 1), 58 if shades else 28)
    angle, top = (45, 0.7 * over + 24) if overhang else (90, over + 18)
    high = min((height - top) / (n or 1), max(wide, 13 * bool(side)))
    wide = min(wide, 1.7 * high)
    drawing = Drawing(left + m * wide + overhang, top + n * high)
    drawing.add(Text(6, top + n * high / 2, titles[0], 11, MUTED, "middle", angle=90))
    drawing.add(Text(left + m * wide / 2, 6, titles[1], 11, MUTED, "middle"))
    for k, name in enumerate(names if side else []):
        label = Text(
            left - 4, top + (k + 0.5) * high, fitted(name, side, size), min(size, high), anchor="end"
        )
        drawing.group(click=click and [click, k, k]).add(label._replace(bold=name == row))
    for k, name in enumerate(columns if over else []):
        drawing.add(
            Text(left + (k + 0.5) * wide, top - 4, fitted(name, over, size), min(size, wide), angle=angle)
        )

    tips = {
        f"{down[i]},{across[j]}": _evidence(edges, (i, j))[0] for edges in kinds.values() for i, j in edges
    }
    grid = [list(map(str, names)), list(map(str, columns)), {cell: tip for cell, tip in tips.items() if tip}]
    cells = Drawing(m * wide, n * high, {"grid": grid} | ({"click": [click]} if click else {}))
    rules = [line([(0, k * high), (m * wide, k * high)]) for k in range(n + 1)]
    rules += [line([(k * wide, 0), (k * wide, n * high)]) for k in range(m + 1)]
    cells.add(
        Path(box(0, 0, m * wide, n * high), PAPER), Path("".join(rules), "none", GREY, 0.6, opacity=0.4)
    )
    roomy = bool(shades) and wide > 36 and high > 24
    diagonal = {(name, name): (GREY, 0.25, "") for name in names if columns is names}
    for (i, j), (colour, opacity, words) in {**(shades or {}), **diagonal}.items():
        x, y = across[j] * wide, down[i] * high
        cells.add(Path(box(x, y, wide, high), colour, opacity=opacity))
        cells.add(*[Text(x + wide / 2, y + 0.7 * high, words, 11, anchor="middle")] * roomy)
    rise, r = (0.3, 6) if roomy else (0.5, min(high, wide) / 2)
    for kind, edges in kinds.items():
        marks = [
            mark(kind, (across[j] + 0.5) * wide, (down[i] + rise) * high, r * _evidence(edges, (i, j))[1])
            for i, j in edges
        ]
        cells.add(*(first._replace(steps="".join(path.steps for path in marks)) for first in marks[:1]))
    if row is not None:
        cells.add(Path(box(0, down[row] * high, m * wide, high), "none", ORANGE, min(high / 6, 2)))
    return drawing.place(cells, left, top)


def layered(
    frame: nx.DiGraph,
    kinds: Kinds,
    width: float,
    height: float,
    names: Sequence[Hashable] | None = None,
    selected: Hashable | None = None,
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
    for kind, edges in kinds.items():
        for i, j in edges:
            curve = _route(places[i], places[j], halves[i], halves[j], pitch, width)
            _edge(drawing, kind, edges, (i, j), curve, names, 0.5 if len(edges) > 40 else 1)
    for name, (x, y) in places.items():
        half, chosen, place = halves[name], name == selected, names and names.index(name)
        group = drawing.group(click=names and ["type", place], focus=place)
        group.add(
            Path(box(x - half, y - 10, 2 * half, 20, 6), PAPER, ORANGE if chosen else MUTED, 1 + 2.5 * chosen)
        )
        group.add(Text(x, y, fitted(name, 150, 11), 11, anchor="middle"))
    return drawing


def about(centre: Hashable, kinds: Kinds, width: float, height: float, names: Sequence[Hashable]) -> Drawing:
    """One type between its causes and its effects. Each arrow has a row to itself. Clicks are those of `layered`."""
    shown = {edge for edges in kinds.values() for edge in edges}
    causes, effects = [n for n in names if (n, centre) in shown], [n for n in names if (centre, n) in shown]
    count = max(len(causes), len(effects), 1)
    pitch, room = min(max((height - 18) / count, 12), 26), min(0.3 * width, 130)
    drawing, middle = Drawing(width, 18 + max(pitch * count, 130)), width / 2
    drawing.add(Text(room, 8, f"its {counted(len(causes), 'cause')}", 11, MUTED, "end"))
    drawing.add(Text(width - room, 8, f"its {counted(len(effects), 'effect')}", 11, MUTED))
    for others, x, anchor in (causes, room, "end"), (effects, width - room, "start"):
        for k, name in enumerate(others):
            y, label = 18 + (k + 0.5) * pitch, fitted(name, room, 11)
            drawing.group(click=["type", names.index(name)]).add(Text(x, y, label, 11, anchor=anchor))
            edge = (name, centre) if others is causes else (centre, name)
            ends = [(x + 5, y), (middle - 13, y)] if others is causes else [(middle + 13, y), (x - 5, y)]
            for kind, edges in kinds.items():
                if edge in edges:
                    _edge(drawing, kind, edges, edge, ends, names)
                    words = _evidence(edges, edge)[0] * (pitch > 20)
                    drawing.add(Text((ends[0][0] + ends[1][0]) / 2 - 4, y - 8, words, 9, MUTED, "middle"))
    label = fitted(centre, (drawing.height - 18) / 1.12)
    drawing.add(Path(box(middle - 12, 16, 24, drawing.height - 16, 6), PAPER, ORANGE, 2))
    return drawing.add(Text(middle, 8 + drawing.height / 2, label, anchor="middle", bold=True, angle=90))


def _evidence(edges: Collection[Edge], edge: Edge) -> tuple[str, float]:
    """What is known of a discovered edge, in words, and the size to draw it at."""
    data = edges[edge] if isinstance(edges, dict) else {}
    words = [str(data["basis"])] if "basis" in data else []
    words += [f"{data['stability']:.0%}"] if "stability" in data else []
    return ", ".join(words), 0.4 + 0.6 * data.get("stability", 1)


def _edge(
    drawing: Drawing,
    kind: str,
    edges: Collection[Edge],
    edge: Edge,
    points: list[Point],
    names: Sequence[Hashable] | None,
    weight: float = 1,
) -> None:
    (colour, style, width, _), (words, size) = LOOKS[kind], _evidence(edges, edge)
    ends = names and [names.index(name) for name in edge]
    group = drawing.group(
        click=ends and ["pair", *ends], keys=ends, tip=f"{edge[0]} → {edge[1]}: {words or kind}"
    )
    shaft, head = arrow(points, colour, style, width * size * weight)
    group.add(Path(shaft.steps, "none", PAPER, 11, opacity=0))  # a wider target for the mouse
    group.add(shaft._replace(opacity=weight), head._replace(opacity=weight))


def _route(start: Point, end: Point, half: float, end_half: float, pitch: float, width: float) -> list[Point]:
    """A curve between two boxes: direct where it can be, and round the side where boxes lie between."""
    (x0, y0), (x1, y1) = start, end
    rows, down = round(abs(y1 - y0) / pitch), math.copysign(1, y1 - y0)
    if not rows:
        return [(x0, y0 + 10), (x0, y0 + 0.6 * pitch), (x1, y1 + 0.6 * pitch), (x1, y1 + 10)]
    if rows == 1 or abs(x1 - x0) > 1.5 * (half + end_half):
        lean, aside = math.tanh((x1 - x0) / 150), 18 * (down < 0)  # an edge that points up passes its reverse
        return [
            (x0 + 0.6 * half * lean + aside, y0 + 10 * down),
            (x1 - 0.6 * end_half * lean + aside, y1 - 10 * down),
        ]
    side = math.copysign(1, x0 + x1 - width) if abs(x0 + x1 - width) > 1 else (-1) ** rows * down
    x0, x1 = x0 + side * half, x1 + side * end_half
    far = side * max(side * x0, side * x1) + side * (18 + 9 * rows + 14 * (down < 0))
    far = min(max(far, -10), width + 10)
    return [(x0, y0 + 4 * down), (far, y0 + 12 * down), (far, y1 - 14 * down), (x1, y1 - 4 * down)]
