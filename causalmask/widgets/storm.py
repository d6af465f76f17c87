"""One state of the simulator, drawn as a map of the devices and a card of alarms for each."""

import math

import networkx as nx
import numpy as np

from ..alarms import Simulator
from ..network import Network
from ..plots.style import GREY, INK, ORANGE, RED
from .charts import legend
from .drawing import MUTED, PAPER, Drawing, Path, Point, Text, arrow, box, dot, fitted, line, stacked

COLUMNS, ROW = 3, 25
MAX_MAP = 300  # devices; a larger map is a blur, and slow to lay out


def root_sites(simulator: Simulator, episode: int = 0) -> set[int]:
    """The sites with an alarm that no other raised. This is hidden from every learner."""
    alarms = simulator.alarms
    roots = (alarms["parent"] == np.arange(len(alarms))) & (alarms["episode"] == episode)
    return set(alarms["site"][roots].tolist())


def positions(network: Network) -> np.ndarray:
    """(devices, 2) in the unit square, with the longer spread across. Empty where a map would not help."""
    if not 1 < network.n_devices <= MAX_MAP:
        return np.zeros((0, 2))
    places = np.array(list(nx.kamada_kawai_layout(network.topology).values()))
    places = (places - places.mean(axis=0)) @ np.linalg.svd(places - places.mean(axis=0))[2].T
    places *= np.where(places[0] > 0, -1, 1) * (np.ptp(places, axis=0) > 0.1)  # a line is drawn straight
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.5)


def network_map(simulator: Simulator, places: np.ndarray, width: float) -> Drawing:
    network = simulator.scenario.network
    if not len(places):
        return Drawing()
    few, points = len(places) <= 8, 20 + places * (width - 40, 200)
    sites = simulator.alarms["site"]
    counts = np.bincount(sites // network.n_types, minlength=network.n_devices)
    drawing, at = (
        Drawing(width, points[:, 1].max() + 30),
        dict(zip(network.devices, points.tolist(), strict=True)),
    )
    drawing.add(*(Path(line([at[u], at[v]]), stroke=GREY) for u, v in network.links))
    for k in np.argsort(counts, kind="stable").tolist():
        device, count = network.devices[k], counts[k]
        (x, y), radius = at[device], min(7 + 1.2 * math.sqrt(count), 14) if count else 3.5
        group = drawing.group(
            tip=f"device {device}: {count} active", keys=sites[sites // network.n_types == k].tolist()
        )
        group.add(Path(dot(x, y, radius), ORANGE if count else PAPER, MUTED))
        if few or count:
            label = Text(x, y, fitted(device, 22, 10), 10, "#000000", "middle")
            group.add(Text(x, y + 22, fitted(device, 60), anchor="middle") if few else label)
    return drawing


def cards(simulator: Simulator, reveal: bool, width: float) -> Drawing:
    """A button for each active site, in alphabetical order so as to give nothing away. A click sends the site."""
    network, observation = simulator.scenario.network, simulator.observe()[0]
    counts, ages = network.counts(observation), network.ages(observation)
    by_device: dict[int, list[int]] = {
        k: [] for k in range(network.n_devices * (network.n_devices <= COLUMNS))
    }
    for site in sorted(np.flatnonzero(counts).tolist(), key=lambda site: str(network.names(site)[1])):
        by_device.setdefault(site // network.n_types, []).append(site)
    roots, pitch, oldest = root_sites(simulator) if reveal else set(), width / COLUMNS, max(ages.max(), 1)
    drawing, tops, wide = Drawing(width, 100), np.zeros(COLUMNS), pitch - 34
    corners: dict[int, Point] = {}
    columns = COLUMNS if network.n_devices == 1 else 1
    for device, sites in sorted(by_device.items()):
        column, rows = int(tops.argmin()), max(math.ceil(len(sites) / columns), 1)
        x, y, height = column * pitch, tops[column], 27 + rows * ROW
        card = drawing.group()
        card.add(Path(box(x, y, columns * pitch - 8, height, 8), GREY, opacity=0.13))
        card.add(Text(x + 8, y + 13, f"device {fitted(network.devices[device], wide - 50)}", 11, bold=True))
        card.add(Text(x + 8, y + 36, "" if sites else "quiet", 11, MUTED))
        tops[column] += height + 8
        for k, site in enumerate(sites):
            left, top = corners[site] = x + 6 + k // rows * pitch, y + 25 + k % rows * ROW
            name, count, root = network.names(site)[1], f"×{counts[site]:.0f}", site in roots
            chip = card.group(
                click=[site], focus=site, tip=f"{name} {count}, oldest {ages[site]:.0f} time units"
            )
            chip.add(Path(box(left, top, wide, 21, 5), PAPER, RED if root else MUTED, 2.5 if root else 1))
            chip.add(Path(box(left, top, wide * ages[site] / oldest, 21, 5), ORANGE, opacity=0.35))
            chip.add(Text(left + 5, top + 10.5, "★ " * root + fitted(name, wide - 26, 10.5), 10.5))
            chip.add(Text(left + wide - 4, top + 10.5, count, 10.5, anchor="end"))
    drawing.height = max(tops.max(), drawing.height)
    key: dict[str, list] = {
        "longer is older": [Path(box(0, 2, 24, 14, 4), ORANGE, opacity=0.35)],
        "two alarms": [Text(24, 9, "×2", 10.5, anchor="end")],
    }
    if reveal:
        children = simulator.alarms["site"]
        parents = children[simulator.alarms["parent"]]
        for parent, child in sorted(set(zip(parents.tolist(), children.tolist(), strict=True))):
            if parent != child:
                drawing.group(keys=[parent, child]).add(
                    *arrow(_link(corners[parent], corners[child], wide), INK, 1.1)
                )
        key["root cause"] = [Text(16, 9, "★", anchor="middle")]
        key["raised"] = list(arrow([(0, 9), (8, 9), (16, 9), (24, 9)], INK, 1.1))
    return stacked(drawing, legend(key, width), gap=0)


def _link(parent: Point, child: Point, wide: float) -> list[Point]:
    """A curve between the sides of two buttons, given their corners."""
    (x0, y0), (x1, y1) = parent, child
    out, into = (1 if x1 >= x0 else -1), (1 if x1 <= x0 else -1)
    x0, x1, reach = x0 + wide * (out > 0), x1 + wide * (into > 0), 18 + min(abs(y1 - y0) / 10, 14)
    return [(x0, y0 + 13), (x0 + out * reach, y0 + 13), (x1 + into * reach, y1 + 8), (x1, y1 + 8)]
