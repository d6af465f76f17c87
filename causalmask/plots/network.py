"""The devices of a network, with their alarms."""

import math

import networkx as nx
import numpy as np

from ..network import Network
from .charts import ROW
from .drawing import Drawing, Path, Text, dot, fitted, line
from .style import GREY, MUTED, ORANGE, PAPER

FEW_DEVICES = 6  # with more, there is no room to name each one
MAX_MAP = 300  # devices; a larger map is slow to lay out, so they stand in a ring


def positions(network: Network) -> np.ndarray:
    """(devices, 2) in the unit square, with the longer spread across."""
    layout = nx.kamada_kawai_layout if network.n_devices <= MAX_MAP else nx.circular_layout
    places = np.array(list(layout(network.topology).values()))
    places = (places - places.mean(axis=0)) @ np.linalg.svd(places - places.mean(axis=0))[2].T
    places *= np.where(places[0] > 0, -1, 1) * (np.ptp(places, axis=0) > 0.1)  # a line is drawn straight
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.5)


def network_map(
    counts: np.ndarray,
    network: Network,
    places: np.ndarray,
    width: float,
    height: float,
    listed: bool = False,
) -> Drawing:
    """Each device with the number of its alarms or, if they are `listed` and the devices are few, their types."""
    counts, few = counts.reshape(network.n_devices, -1).astype(int), network.n_devices <= FEW_DEVICES
    margin = 60 if few and listed else 22
    points = (margin, 16) + places * (width - 2 * margin, height - 50)
    drawing = Drawing(width, points[:, 1].max() + 32)
    at = dict(zip(network.devices, points.tolist(), strict=True))
    drawing.add(*(Path(line([at[u], at[v]]), stroke=GREY) for u, v in network.links))
    for k in np.argsort(counts.sum(axis=1), kind="stable").tolist():
        device, total = network.devices[k], counts[k].sum()
        (x, y), radius = at[device], min(7 + 1.2 * math.sqrt(total), 14) if total else 3.5
        group = drawing.group(tip=f"device {device}: {total} active", keys=[k])
        group.add(Path(dot(x, y, radius), ORANGE if total else PAPER, MUTED))
        group.add(Text(x, y, str(total or ""), 10, "#000000", "middle"))
        alarms = sorted(f"{fitted(network.types[j], 150)} ×{counts[k, j]}" for j in np.flatnonzero(counts[k]))
        for row, words in enumerate([fitted(device, 2 * margin + 20), *alarms * listed] * few):
            group.add(Text(x, y + 24 + ROW * row, words, anchor="middle", bold=not row))
            drawing.height = max(drawing.height, y + 32 + ROW * row)
    return drawing
