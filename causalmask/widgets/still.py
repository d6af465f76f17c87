"""A drawing as a PNG, for readers who have no kernel. It uses matplotlib's renderer, and never pyplot."""

import io
import re

import numpy as np
from matplotlib import path as mpath
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.transforms import Affine2D
from PIL import Image

from .drawing import DASHES, PAPER, Drawing, Path, Text, box

SCALE, MARGIN = 1.5, 8
CODES = {"M": mpath.Path.MOVETO, "L": mpath.Path.LINETO, "C": mpath.Path.CURVE4, "Z": mpath.Path.CLOSEPOLY}
FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")


def png(drawing: Drawing) -> bytes:
    width, height = (int(SCALE * (side + 2 * MARGIN)) for side in (drawing.width, drawing.height))
    renderer, file = RendererAgg(width, height, 72 * SCALE), io.BytesIO()
    installed = set(fontManager.get_font_names())
    fonts = [name for name in FONTS if name in installed]

    def paint(drawing: Drawing, x: float, y: float) -> None:
        for part in drawing.parts:
            if isinstance(part, Path):
                _path(renderer, part, Affine2D().translate(x, y).scale(SCALE, -SCALE).translate(0, height))
            elif isinstance(part, Text):
                _text(renderer, part, x, y, fonts)
            else:
                paint(part[2], x + part[0], y + part[1])

    _path(renderer, Path(box(-1, -1, width + 2, height + 2), PAPER), Affine2D())
    paint(drawing, MARGIN, MARGIN)
    _with_palette(np.asarray(renderer.buffer_rgba())).save(file, "png")
    return file.getvalue()


def _with_palette(pixels: np.ndarray) -> Image.Image:
    """Opaque RGBA in 256 colours, which makes the file a third of the size. The white paper needs no search."""
    inked = pixels.view(np.uint32)[..., 0] != 0xFFFFFFFF
    inked[0, 0] = True  # so that even a blank picture has a colour to choose
    ink = Image.fromarray(pixels[inked][None, :, :3]).quantize(255, Image.Quantize.MAXCOVERAGE)
    indices = np.zeros(inked.shape, np.uint8)
    indices[inked] = np.asarray(ink)[0] + 1
    image = Image.fromarray(indices)
    image.putpalette([255, 255, 255, *(ink.getpalette() or [])[: 3 * 255]])
    return image


def _path(renderer: RendererAgg, shape: Path, transform: Affine2D) -> None:
    numbers: list[float] = []
    codes = []
    for letter, text in re.findall(r"([MLCZ])([^MLCZ]*)", shape.steps):
        more = list(map(float, text.split())) or [0, 0]
        numbers += more
        codes += [CODES[letter]] * (len(more) // 2)
    pen = renderer.new_gc()
    pen.set_foreground(to_rgba(shape.stroke, shape.opacity))
    pen.set_linewidth(shape.width * (shape.stroke != "none"))
    pen.set_dashes(0, DASHES[shape.style] or None)
    fill = None if shape.fill == "none" else to_rgba(shape.fill, shape.opacity)
    renderer.draw_path(pen, mpath.Path(np.reshape(numbers, (-1, 2)), codes), transform, fill)


def _text(renderer: RendererAgg, text: Text, x: float, y: float, fonts: list[str]) -> None:
    if not (words := " ".join(text.words.splitlines())).strip():
        return
    font = FontProperties(family=fonts, weight="bold" if text.bold else "normal", size=0.93 * text.size)
    back = ("start", "middle", "end").index(text.anchor) / 2
    back = back and back * renderer.get_text_width_height_descent(words, font, ismath=False)[0]
    shift = complex(-back, 0.35 * text.size * SCALE)
    start = SCALE * complex(x + text.x, y + text.y) + shift * np.exp(-1j * np.radians(text.angle))
    pen = renderer.new_gc()
    pen.set_foreground(text.colour)
    renderer.draw_text(pen, start.real, start.imag, words, font, text.angle, ismath=False)
