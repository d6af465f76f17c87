"""One colour-blind-safe palette (Okabe and Ito's) and one look for every figure."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#8C8C8C", "#222222"
YELLOW, PAPER, MUTED = "#F0E442", "#FFFFFF", "#666666"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, INK)


def figure(columns: int = 1, width: float = 5.5, height: float = 3.2) -> list[Axes]:
    """A new figure with a row of `columns` axes, each `width` by `height` inches."""
    _, axes = plt.subplots(1, columns, figsize=(columns * width, height), layout="constrained", squeeze=False)
    for ax in axes[0]:
        ax.set_prop_cycle(color=PALETTE)
        ax.spines[["top", "right"]].set_visible(False)
    return list(axes[0])


def logarithmic(ax: Axes, axes: str = "xy") -> Axes:
    """Put those axes on a log scale, with ticks written as plain numbers."""
    for name in axes:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())
    return ax


def text(name: object) -> str:
    """A user's name as a label that matplotlib will not read as mathematics."""
    return str(name).replace("$", r"\$")
