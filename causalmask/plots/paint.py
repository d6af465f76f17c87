"""A drawing on matplotlib axes, and so as a PNG."""

import io
import re
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from PIL import Image

from .drawing import DASHES, Drawing, Path, Text
from .style import figure

PIXELS, MARGIN = 100, 8  # of a drawing: to the inch, and all round
CODES = {"M": 1, "L": 2, "C": 4, "Z": 79}  # matplotlib's numbers for the steps of a path
FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")


class _Label(mpl.text.Text):
    """Text that keeps its size in the drawing, however the figure's layout scales the axes."""

    height: float

    def draw(self, renderer: Any) -> None:
        self.set_fontsize(0.93 * self.height * self.get_transform().get_matrix()[0, 0] * 72 / self.figure.dpi)
        super().draw(renderer)


def plot(
    draw: Callable[[float, float], Drawing], size: tuple[float, float], title: str, ax: Axes | None
) -> Axes:
    """Paint `draw(width, height)` to fill `ax`, or else on a new figure, given `size` pixels at most."""
    if ax is None:
        drawing = draw(*size)
        ax = figure(width=drawing.width / PIXELS + 0.3, height=drawing.height / PIXELS + 0.5)[0]
    else:  # with no ticks to make room for, the axes will grow a little
        drawing = draw(*(1.15 * PIXELS * float(side) / ax.figure.dpi for side in ax.bbox.size))
    ax.set_title(title)
    return paint(drawing, ax)


def png(drawing: Drawing) -> bytes:
    """The drawing in 256 colours, which makes the file a third of the size. It never touches pyplot."""
    inches = (drawing.width + 2 * MARGIN) / PIXELS, (drawing.height + 2 * MARGIN) / PIXELS
    canvas, file = FigureCanvasAgg(Figure(inches, 1.5 * PIXELS, facecolor="white")), io.BytesIO()
    paint(drawing, canvas.figure.add_axes((0, 0, 1, 1)))
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(file, "png")
    return file.getvalue()


def paint(drawing: Drawing, ax: Axes) -> Axes:
    fonts = sorted(set(FONTS) & set(get_font_names()), key=FONTS.index)

    def add(layer: Drawing, x: float, y: float) -> None:
        for part in layer.parts:
            if isinstance(part, Path):
                ax.add_artist(_patch(part, x, y)).set(clip_on=False, in_layout=False)
            elif isinstance(part, Text):
                ax.add_artist(_label(part, x, y)).set(clip_on=False, in_layout=False, fontfamily=fonts)
            else:
                add(part[2], x + part[0], y + part[1])

    add(drawing, 0, 0)
    ax.set(xlim=(-MARGIN, drawing.width + MARGIN), ylim=(drawing.height + MARGIN, -MARGIN))
    ax.set(aspect="equal", anchor="N")
    ax.axis("off")
    return ax


def _patch(shape: Path, x: float, y: float) -> mpl.patches.PathPatch:
    points, codes = list[Any](), []
    for letter, text in re.findall(r"([MLCZ])([^MLCZ]*)", shape.steps):
        points += (numbers := text.split() or [0, 0])
        codes += [CODES[letter]] * (len(numbers) // 2)
    path = mpl.path.Path(np.array(points, np.float64).reshape(-1, 2) + np.array([x, y]), codes)
    dashes = [length / shape.width for length in DASHES[shape.style]]
    look = {"facecolor": shape.fill, "edgecolor": shape.stroke, "alpha": shape.opacity, "snap": False}
    return mpl.patches.PathPatch(
        path, lw=shape.width * 72 / PIXELS, ls=(0, dashes) if dashes else "-", **look
    )


def _label(text: Text, x: float, y: float) -> _Label:
    label = _Label(x + text.x, y + text.y, " ".join(text.words.splitlines()), c=text.colour, parse_math=False)
    label.set(ha={"start": "left", "middle": "center", "end": "right"}[text.anchor], va="center_baseline")
    label.set(rotation=text.angle, rotation_mode="anchor", weight="bold" if text.bold else "normal")
    label.height = text.size
    return label
