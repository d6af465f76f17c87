"""A panel that offers both kinds of storm."""

from traitlets import Enum

from ..alarms import Scenario
from .panel import Control, Panel


class StormPanel(Panel):
    storm = Enum(["slow", "fast"]).tag(draw=True)

    def use(self, scenario: Scenario) -> None:
        """Start with this scenario, and let its twin stand for the other kind."""
        self.storm = "fast" if Scenario.checked(scenario).latched else "slow"
        self._scenarios = {"slow": scenario.slow(), "fast": scenario.fast(), self.storm: scenario}

    @property
    def scenario(self) -> Scenario:
        return self._scenarios[self.storm]

    def controls(self) -> list[Control]:
        return [self.menu("storm", "storm", list(self._scenarios))]
