"""Turn the soft cart-pole mask up and down."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
from traitlets import Float

from ..experiments.cartpole import CartPoleMask
from ..masks import causal_policy
from ..plots import charts, diagrams
from ..plots.drawing import Drawing, beside, stacked
from ..plots.style import BLUE, ORANGE
from .panel import Control, Panel

ANGLES, SPINS = np.linspace(-0.2, 0.2, 9), np.linspace(0.6, -0.6, 7)  # radians, and radians a second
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
        upright = charts.plus_minus(charts.estimate(self._returns(self.strength)))
        title, size = f"Mask alone: {upright} steps upright", (390, 330)
        score = charts.chart(title, "strength", [curve], size, [0, 1], [0, *curve.y], self.strength)
        note = charts.note("A uniform policy under the mask, untrained; 95% interval.")
        return beside(self._field(), stacked(score, note), gap=24)

    def _field(self) -> Drawing:
        states = np.array([(0, 0, angle, spin) for spin, angle in product(SPINS, ANGLES)])
        spins, angles = ([f"{x:z.2f}" for x in values] for values in (SPINS, ANGLES))
        rights = causal_policy(self.mask(states), np.full(2, 0.5))[:, 1]
        looks = [(BLUE if p > 0.5 else ORANGE, 1.4 * abs(p - 0.5), f"{p:.0%}") for p in rights]
        shades: dict = dict(zip(product(spins, angles), looks, strict=True))
        titles = "angular velocity (rad/s)", "angle (rad): leaning right is positive"
        field = diagrams.matrix(spins, {}, 460, 330, None, shades, None, angles, titles)
        return stacked(charts.heading("How often it pushes right", "with the cart at rest"), field)
