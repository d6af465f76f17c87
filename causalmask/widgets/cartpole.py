"""Turn the soft cart-pole mask up and down."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from traitlets import Float

from ..experiments.cartpole import CartPoleMask
from ..masks import causal_policy
from ..plots import charts
from ..plots.drawing import MUTED, Drawing, Path, Text, arrow, beside, dot, stacked
from ..plots.style import BLUE, GREY, ORANGE
from .panel import Control, Panel
from .trials import estimate

ANGLES, SPINS = np.linspace(-0.2, 0.2, 13), np.linspace(-0.5, 0.5, 11)  # radians, and radians a second
STRENGTHS = [k / 10 for k in range(11)]


class CartPoleExplorer(Panel):
    """Where a cart-pole mask pushes, and how long it holds the pole up with no training."""

    strength = Float(min=0, max=1).tag(draw=True)
    hint = "At strength 0 each push is a coin toss. At 1 the mask alone decides."

    def __init__(self, mask: CartPoleMask) -> None:
        if not isinstance(mask, CartPoleMask):
            raise TypeError(f"mask must be a CartPoleMask, such as cartpole.learn_mask(), not {mask!r}")
        self._given, self._returns = mask, lru_cache(256)(lambda s: replace(mask, strength=s).alone())
        super().__init__(strength=mask.strength)

    @property
    def mask(self) -> CartPoleMask:
        """The mask at the chosen strength."""
        return replace(self._given, strength=self.strength)

    @property
    def score(self) -> float:
        """The mean return of a uniform policy under it."""
        return float(self._returns(self.strength).mean())

    def controls(self) -> list[Control]:
        return [self.slider("strength", "strength", [k / 20 for k in range(21)])]

    def draw(self) -> Drawing:
        strengths = sorted({*STRENGTHS, self.strength})
        curve = charts.Curve(strengths, [self._returns(strength).mean() for strength in strengths])
        title = f"Mask alone: {charts.plus_minus(estimate(self._returns(self.strength)))} steps upright"
        score = charts.chart(title, "strength", [curve], (390, 320), self.strength)
        note = charts.note("A uniform policy under the mask, untrained; 95% interval.")
        return beside(self._field(), stacked(score, note), gap=24)

    def _field(self) -> Drawing:
        states = np.array([(0, 0, angle, spin) for angle in ANGLES for spin in SPINS])
        rights = causal_policy(self.mask(states), np.full(2, 0.5))[:, 1]
        drawing = Drawing(460, 320).place(
            charts.heading("Where it pushes", "with the cart at rest in the middle")
        )
        to_x, to_y = (lambda angle: 255 + 900 * angle), (lambda spin: 155 - 230 * spin)
        drawing.add(*(Text(to_x(a), 292, f"{a:z.1f}", 10, MUTED, "middle") for a in ANGLES[::3]))
        drawing.add(*(Text(50, to_y(s), f"{s:z.1f}", 10, MUTED, "end") for s in SPINS[::5]))
        drawing.add(Text(255, 310, "angle (rad): leaning right is positive", 11, MUTED, "middle"))
        drawing.add(Text(8, 155, "angular velocity (rad/s)", 11, MUTED, "middle", angle=90))
        for (*_, angle, spin), right in zip(states, rights, strict=True):
            drawing.group(tip=f"pushes right {right:.0%} of the time").add(
                *_push(to_x(angle), to_y(spin), right)
            )
        likelier = f"{rights.max():.0%} of the time"
        key = {f"left {likelier}": _push(12, 9, 0), f"right {likelier}": _push(12, 9, 1)}
        return stacked(drawing, charts.legend(key, 460))


def _push(x: float, y: float, right: float) -> list[Path]:
    """An arrow as long as the lean toward one push."""
    if abs(reach := 26 * (right - 0.5)) < 0.1:
        return [Path(dot(x, y, 2), GREY)]
    return arrow([(x - reach, y), (x + reach, y)], BLUE if reach > 0 else ORANGE, width=abs(reach) / 6)
