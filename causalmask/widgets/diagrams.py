"""A causal graph drawn two ways: in layers, and as a cause × effect matrix."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence

import networkx as nx

from ..graphs import Edge, causal_order, compare_graphs, layers
from ..plots.graphs import edge_kinds
from ..plots.style import BLUE, EDGES, GREY, INK, ORANGE, PURPLE
from .charts import heading, legend, stroke
from .drawing import MUTED, PAPER, Drawing, Path, Point, Text, arrow, box, dot, fitted, line, span, stacked

Kinds = Mapping[str, Collection[Edge]]  # the edges to draw in each of LOOKS
FEW = 6  # types: so small a graph is clear in little room

# Colour, line style and line width.
LOOKS = {kind: (*EDGES[kind], 1.6) for kind in ("missing", "right", "false")} | {
    "edge": (BLUE, "solid", 1.6),
    "required": (INK, "solid", 3.2),
    "forbidden": (PURPLE, "dashdot", 1.6),
    "refused cycle": (ORANGE, "solid", 4.5),
}
ALIASES = {"backwards": "false", "tied": "missing", "ancestor found": "right", "missed": "missing"}


def sort_edges(graph: nx.DiGraph, truth: nx.DiGraph | None) -> dict[str, Collection[Edge]]:
    if truth is None:
        return {"edge": list(graph.edges)}
    kinds = edge_kinds(graph, truth)
    return {kind: kinds[kind] for kind in ("missing", "right", "false")}


def score(title: str, graph: nx.DiGraph, truth: nx.DiGraph | None) -> Drawing:
    return heading(
        title, f"{len(graph.edges)} edges" if truth is None else repr(compare_graphs(graph, truth))
    )


def against(title: str, graph: nx.DiGraph, truth: nx.DiGraph, width: float) -> Drawing:
    """A graph against the truth: in layers while that is clear, and otherwise as a matrix."""
    kinds, few = sort_edges(graph, truth), len(truth) <= 12
    picture = layered(truth, kinds, width) if few else matrix(causal_order(truth), kinds, width)
    return stacked(score(title, graph, truth), picture, key(kinds, width, few, not few))


def mark(kind: str, x: float, y: float, r: float) -> Path:
    """The sign for a kind of edge in a matrix cell of half-width `r`. Each has a shape of its own."""
    kind = ALIASES.get(kind, kind)
    colour, width, s = LOOKS[kind][0], min(max(r / 4, 1.2), 3), 0.62 * r
    if kind in ("right", "edge"):
        return Path(box(x - 1.15 * s, y - 1.15 * s, 2.3 * s, 2.3 * s), colour)
    steps = {
        "missing": dot(x, y, s),
        "false": line([(x - s, y - s), (x + s, y + s)]) + line([(x - s, y + s), (x + s, y - s)]),
        "required": box(x - 0.9 * r, y - 0.9 * r, 1.8 * r, 1.8 * r),
        "forbidden": line([(x - 1.3 * s, y), (x + 1.3 * s, y)]),
        "refused cycle": line([(x - r, y), (x, y - r), (x + r, y), (x, y + r)]) + "Z",
    }
    return Path(steps[kind], "none", colour, width * (0.7 if kind == "missing" else 1))


def key(kinds: Kinds, width: float, lines: bool = True, marks: bool = True) -> Drawing:
    """A legend that counts each kind of edge."""
    entries = {}
    for kind, edges in kinds.items():
        sample = stroke(*LOOKS[kind]) if lines else []
        if lines and marks:
            sample = [sample[0]._replace(steps=line([(0, 9), (12, 9)]))]
        entries[f"{kind} ({len(edges)})"] = sample + [mark(kind, 20, 9, 6.5)] * marks
    return legend(entries, width)


def matrix(
    names: Sequence[Hashable],
    kinds: Kinds,
    width: float,
    click: str | None = None,
    shades: Mapping[Edge, tuple[str, float, str]] | None = None,
    row: Hashable | None = None,
) -> Drawing:
    """Causes down the side and effects along the top. `shades` gives cells a colour, an opacity and words.

    A click sends `click`, the row and the column. The cause `row` is outlined.
    """
    n, index, words = max(len(names), 1), {name: k for k, name in enumerate(names)}, list(map(str, names))
    size = min(11, 1.05 * (width - 50) / n)
    margin = min(max((span(name, size) for name in words), default=0), 0.33 * width) if size >= 6 else 0
    cell, angle = min((width - margin - 24) / n, 62 if shades else 34, max(360 / n, 9)), 90
    size, left, top = min(size, cell), margin + 22, margin + 22
    if cell >= 20:  # there is room to slant the names, and so to save height
        angle, top = 45, 0.7 * margin + 26
    drawing = Drawing(width, top + n * cell + 2)
    drawing.add(Text(6, top + n * cell / 2, "cause", 11, MUTED, "middle", angle=90))
    drawing.add(Text(left + n * cell / 2, 6, "effect", 11, MUTED, "middle"))
    for k, name in enumerate(words if margin else []):
        middle, name = (k + 0.5) * cell, fitted(name, margin, size)
        drawing.add(Text(left - 4, top + middle, name, size, anchor="end"))
        drawing.add(Text(left + middle, top - 5, name, size, angle=angle))
    cells = Drawing(data={"grid": [words, words]} | ({"click": [click]} if click else {}))
    rules = (
        line([(0, k * cell), (n * cell, k * cell)]) + line([(k * cell, 0), (k * cell, n * cell)])
        for k in range(n + 1)
    )
    cells.add(
        Path(box(0, 0, n * cell, n * cell), PAPER), Path("".join(rules), "none", GREY, 0.6, opacity=0.4)
    )
    cells.add(Path("".join(box(k * cell, k * cell, cell, cell) for k in range(n)), GREY, opacity=0.25))
    roomy = bool(shades) and cell > 45
    for (cause, effect), (colour, opacity, value) in shades.items() if shades and cell > 8 else ():
        x, y = index[effect] * cell, index[cause] * cell
        cells.add(Path(box(x, y, cell, cell), colour, opacity=opacity))
        for k, part in enumerate(value.splitlines() * roomy):
            cells.add(Text(x + cell / 2, y + cell / 2 + 14 * k, part, 12 - 2 * k, anchor="middle"))
    for kind, edges in kinds.items():
        rise, r = (0.2, 7) if roomy else (0.5, cell / 2)
        if marks := [mark(kind, (index[j] + 0.5) * cell, (index[i] + rise) * cell, r) for i, j in edges]:
            cells.add(marks[0]._replace(steps="".join(path.steps for path in marks)))
    if row is not None:
        cells.add(Path(box(0, index[row] * cell, n * cell, cell), "none", ORANGE, min(cell / 6, 2)))
    return drawing.place(cells, left, top)


def layered(
    frame: nx.DiGraph,
    kinds: Kinds,
    width: float,
    names: Sequence[Hashable] | None = None,
    selected: Hashable | None = None,
    height: float = 430,
) -> Drawing:
    """The types in the layers of `frame`, causes at the top.

    Given `names`, a click sends "type" or "pair", and places in that list, and pointing at a type picks out its edges.
    """
    index = {name: k for k, name in enumerate(frame if names is None else names)}
    halves = {name: min(span(str(name), 11), 150) / 2 + 7 for name in frame}
    per_row = max(int(width // (2 * max(halves.values(), default=1) + 6)), 1)
    rows = [layer[k : k + per_row] for layer in layers(frame) for k in range(0, len(layer), per_row)]
    pitch = min(max(height / max(len(rows), 1), 32), 56)
    places: dict[Hashable, Point] = {}
    for depth, row in enumerate(rows):
        if depth:  # under their causes, so that fewer edges cross
            row.sort(key=lambda name: _mean([places[c][0] for c in frame.pred[name]], width / 2))
        gap = min(width / len(row), 2 * max(halves[name] for name in row) + 40)
        places |= {
            name: (width / 2 + (k - (len(row) - 1) / 2) * gap, 14 + depth * pitch)
            for k, name in enumerate(row)
        }
    drawing = Drawing(width, 28 + pitch * max(len(rows) - 1, 0))
    for kind, edges in kinds.items():
        colour, style, thickness = LOOKS[kind]
        thickness, opacity = (thickness / 2, 0.5) if len(edges) > 40 else (thickness, 1)
        for cause, effect in edges:
            i, j = index[cause], index[effect]
            curve = _route(places[cause], places[effect], halves[cause], halves[effect], pitch, width)
            group = drawing.group(
                click=names and ["pair", i, j], keys=names and [i, j], tip=f"{cause} → {effect}: {kind}"
            )
            group.add(Path(line(curve, "C"), "none", PAPER, 9, opacity=0))  # a wider target for the mouse
            group.add(*(p._replace(opacity=opacity) for p in arrow(curve, colour, thickness, style)))
    for name, (x, y) in places.items():
        half, chosen = halves[name], name == selected
        outline = box(x - half, y - 10, 2 * half, 20, 6)
        group = drawing.group(
            click=names and ["type", index[name]], focus=names and index[name], tip=str(name)
        )
        group.add(Path(outline, PAPER, ORANGE if chosen else MUTED, 3.5 if chosen else 1))
        group.add(Text(x, y, fitted(name, 150, 11), 11, anchor="middle"))
    return drawing


def _mean(values: list[float], default: float) -> float:
    return sum(values) / len(values) if values else default


def _route(start: Point, end: Point, half: float, end_half: float, pitch: float, width: float) -> list[Point]:
    """A curve between two boxes: direct where it can be, and round the side where boxes lie between."""
    (x0, y0), (x1, y1) = start, end
    rows, down = round(abs(y1 - y0) / pitch), math.copysign(1, y1 - y0)
    if not rows:
        return [(x0, y0 + 10), (x0, y0 + 0.6 * pitch), (x1, y1 + 0.6 * pitch), (x1, y1 + 10)]
    if rows == 1 or abs(x1 - x0) > 1.5 * (half + end_half):
        lean, aside = math.tanh((x1 - x0) / 150), 18 * (down < 0)  # an edge that points up passes its reverse
        a = complex(x0 + 0.6 * half * lean + aside, y0 + 10 * down)
        b = complex(x1 - 0.6 * end_half * lean + aside, y1 - 10 * down)
        return [(p.real, p.imag) for p in (a, (2 * a + b) / 3, (a + 2 * b) / 3, b)]
    side = math.copysign(1, x0 + x1 - width) if abs(x0 + x1 - width) > 1 else (-1) ** rows * down
    x0, x1 = x0 + side * half, x1 + side * end_half
    far = side * max(side * x0, side * x1) + side * (18 + 9 * rows + 14 * (down < 0))
    far = min(max(far, -10), width + 10)
    return [(x0, y0 + 4 * down), (far, y0 + 12 * down), (far, y1 - 14 * down), (x1, y1 - 4 * down)]
