"""The alarms of one state as buttons: by device, as an operator sees them, or as family trees."""

from collections import Counter

import numpy as np

from ..alarms import Simulator
from ..plots.charts import legend
from ..plots.drawing import Drawing, Path, Text, box, fitted, line, stacked
from ..plots.style import GREY, INK, MUTED, ORANGE, PAPER, RED

ROW, MOST_ROWS, INDENT = 21, 17, 14
Line = tuple[int, ...]  # an alarm's site, after those of its ancestors where they are shown


def cards(simulator: Simulator, reveal: bool, width: float) -> Drawing:
    """A click sends the site. Unless `reveal`, each card is in alphabetical order, so as to give nothing away."""
    network, ages = simulator.scenario.network, simulator.scenario.network.ages(simulator.observe()[0])
    counts, n_types, oldest = Counter(_lines(simulator, reveal)), network.n_types, max(ages.max(), 1)
    groups: dict[str, list[Line]] = {}
    for path in sorted(counts, key=lambda path: [(s // n_types, str(network.names(s)[1])) for s in path]):
        device, kind = network.names(path[0])
        groups.setdefault(f"root cause {kind} on {device}" if reveal else f"device {device}", []).append(path)
    tops = np.zeros(2 if reveal else 3)
    drawing, pitch = Drawing(width, 100), width / len(tops)
    for title, paths in groups.items():
        most = len(paths) if reveal else MOST_ROWS  # a tree stays whole, so that its lines can be followed
        for part in (paths[k : k + most] for k in range(0, len(paths), most)):
            card = Drawing().add(Path(box(0, 0, pitch - 6, 23 + ROW * len(part), 6), GREY, opacity=0.13))
            card.add(Text(6, 11, fitted(title, pitch - 30, 11), 11, bold=True))
            rows = {path: 30 + ROW * k for k, path in enumerate(part)}
            for path, y in rows.items():
                site, x, root = path[-1], 5 + INDENT * min(len(path) - 1, 8), reveal and len(path) == 1
                (device, kind), wide = network.names(site), pitch - 11 - x
                steps = ages[site] / simulator.scenario.step_time
                tip = f"{kind} on {device}: by the log, its oldest alarm began {steps:.1f} steps ago"
                if len(path) > 1:
                    card.add(Path(line([(x - 8, rows[path[:-1]] + 9), (x - 8, y), (x, y)]), stroke=INK))
                    tip = "{} on {}, raised by {} on {}".format(kind, device, *network.names(path[-2])[::-1])
                words = "★ " * root + f"{kind} on {device}" if reveal else str(kind)
                chip = card.group(click=[site], focus=site // n_types, tip=tip)
                chip.add(Path(box(x, y - 9, wide, 18, 4), PAPER, RED if root else MUTED, 2 if root else 1))
                chip.add(Path(box(x, y - 9, wide * ages[site] / oldest, 18, 4), ORANGE, opacity=0.35))
                chip.add(Text(x + 4, y, fitted(words, wide - 24, 10.5), 10.5))
                chip.add(Text(x + wide - 3, y, f"×{counts[path]}", 10.5, anchor="end"))
            column = int(tops.argmin())
            drawing.place(card, column * pitch, tops[column])
            tops[column] += 28 + ROW * len(part)
    drawing.height = max(tops.max(), drawing.height)
    key: dict[str, list] = {"longer is older": [Path(box(0, 2, 24, 14, 4), ORANGE, opacity=0.35)]}
    key["two alarms"] = [Text(24, 9, "×2", 10.5, anchor="end")]
    if reveal:
        key["raised"] = [Path(line([(12, 0), (12, 9), (24, 9)]), stroke=INK)]
    return stacked(legend(key, width), drawing, gap=4)


def _lines(simulator: Simulator, reveal: bool) -> list[Line]:
    sites, parents = (simulator.alarms[name].tolist() for name in ("site", "parent"))

    def path(row: int) -> Line:
        return (*path(parents[row]), sites[row]) if reveal and parents[row] != row else (sites[row],)

    return [path(row) for row in range(len(sites))]
