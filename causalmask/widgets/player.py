"""Play one episode by hand, against the rules."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from traitlets import Bool, Int, Tuple

from .. import checks
from ..alarms import Scenario, Simulator, policies
from ..alarms.policies import Policy
from ..plots import charts, diagrams
from ..plots.drawing import Drawing, counted, fitted, stacked
from ..plots.network import MAX_MAP, network_map, positions
from .cards import cards
from .panel import WIDTH, Choice, Control, StormPanel
from .trials import scoreboard

SIDE = 290  # the width of the map and the scores


@dataclass(frozen=True)
class Turn:
    """An episode as it stands after some repairs."""

    simulator: Simulator  # never stepped: the next turn steps a fork, so undo is exact
    score: float = 0.0
    over: bool = False
    story: str = "Which of them are the root causes?"

    @property
    def steps(self) -> int:
        return int(self.simulator.steps[0])

    def after(self, site: int) -> "Turn":
        before, action = self.simulator, np.array([site])
        repaired, simulator = before.fork(), before.fork()
        repaired.repair(action)
        reward, terminated, truncated = (part.item() for part in simulator.step(action))
        was, kept, now = (len(state.alarms) for state in (before, repaired, simulator))
        device, kind = before.scenario.network.names(site)
        story = f"Repairing {fitted(kind, 150)} on {fitted(device, 90)} cleared {was - kept} of {was}"
        story += f"; then {now - kept:+} as time passed" * (now != kept) + f". Reward {reward:+.2f}."
        return Turn(simulator, self.score + reward, terminated or truncated, story)


class EpisodePlayer(StormPanel):
    """A network and its alarms. `policies` adds named policies of your own to the rules.

    >>> player = EpisodePlayer(Scenario.small())
    >>> while not player.over:
    ...     player.step("oracle")
    >>> player.score == player.scores["oracle"].score
    True
    """

    seed = Int(0, min=0)
    turns = Tuple(read_only=True).tag(draw=True)  # the start, and the state after each repair
    reveal = Bool(False).tag(draw=True)  # whether to show who raised whom
    policy = Choice("oldest first", lambda self: list(self.policies)).tag(draw=True)  # that Step follows
    hint = "Click an alarm to repair it. Point at one to find its device on the map."

    def __init__(
        self, scenario: Scenario, seed: int = 0, policies: Mapping[str, Policy] | None = None
    ) -> None:
        checks.whole("seed", seed, 0)
        self.use(scenario)
        self.seed, self.policies = int(seed), _rules(scenario) | dict(policies or {})
        if odd := [name for name, f in self.policies.items() if not (isinstance(name, str) and callable(f))]:
            raise TypeError(f"policies must map names to functions, such as run.policy: check {odd}")
        self._map = positions(scenario.network) if 1 < scenario.network.n_devices <= MAX_MAP else None
        self._begin()
        self.observe(self._begin, ["seed", "storm"])
        super().__init__()

    @property
    def score(self) -> float:
        """The return so far."""
        return self.turns[-1].score

    @property
    def over(self) -> bool:
        return self.turns[-1].over

    @property
    def active(self) -> dict[tuple[Hashable, Hashable], int]:
        """The count of alarms at each (device, type) that has any."""
        sites, counts = np.unique(self.turns[-1].simulator.alarms["site"], return_counts=True)
        return dict(zip(map(self.scenario.network.names, sites), counts.tolist(), strict=True))

    def repair(self, device: Hashable, type: Hashable) -> None:
        self.click(self.scenario.network.site(device, type))

    def step(self, name: str | None = None) -> None:
        """Make the repair that one of `policies` would: "random", "oldest first", "most blame", "oracle" or yours."""
        name = self.policy if name is None else name
        checks.one_of("the policy", name, self.policies)
        self._check_running()
        self.click(self._choice(name, self.turns[-1]))

    def undo(self) -> None:
        self.set_trait("turns", self.turns[:-1] or self.turns)

    def reset(self) -> None:
        """Go back to the start of the same storm. Set `seed` for another."""
        self.set_trait("turns", self.turns[:1])

    def click(self, *target: Any) -> None:
        self._check_running()
        self.set_trait("turns", (*self.turns, self.turns[-1].after(*target)))

    def controls(self) -> list[Control]:
        return [
            self.menu("storm", "storm"),
            self.menu("policy", "policy"),
            self.button("Step", self.step),
            self.button("Undo", self.undo),
            self.button("Reset", self.reset),
            self.button("New storm", lambda: setattr(self, "seed", self.seed + 1)),
            self.switch("reveal", "reveal who raised whom"),
        ]

    def draw(self) -> Drawing:
        turn, network, graph = self.turns[-1], self.scenario.network, self.scenario.graph
        count = len(turn.simulator.alarms)
        title = counted(count, "alarm") + ": the storm won" * turn.over if count else "All quiet"
        turns = {"you" if turn.over else "you, so far": turn, **self.scores}
        scores = {name: ((t.score, 0), (t.steps, 0)) for name, t in turns.items()}
        side = [charts.heading("On this storm"), scoreboard(scores, SIDE)]
        if self._map is not None:
            side.append(network_map(network.counts(turn.simulator.observe()), network, self._map, SIDE, 250))
        if len(graph) <= diagrams.FEW:
            side.append(charts.heading("What can raise what"))
            side.append(diagrams.layered(graph, {"edge": graph.edges}, SIDE, 150))
        both = cards(turn.simulator, self.reveal, WIDTH - SIDE - 12).place(stacked(*side), WIDTH - SIDE)
        return stacked(charts.heading(title, turn.story), both)

    def _begin(self, change: object = None) -> None:
        start = Turn(Simulator(self.scenario, 1, self.seed))
        scores = dict.fromkeys(self.policies, start)
        for name in scores:
            while not scores[name].over:
                scores[name] = scores[name].after(self._choice(name, scores[name]))
        self.scores = scores  # each policy's last turn on this storm
        self.set_trait("turns", (start,))

    def _choice(self, name: str, turn: Turn) -> int:
        rng = np.random.default_rng([self.seed, turn.steps])
        return policies.act(self.policies[name], turn.simulator, rng)[0].item()

    def _check_running(self) -> None:
        if self.over:
            raise ValueError("This episode is over: undo, reset or start a new storm.")


def _rules(scenario: Scenario) -> dict[str, Policy]:
    return {
        "random": policies.random(),
        "oldest first": policies.oldest_first(),
        "most blame": policies.most_blame(scenario.graph),
        "oracle": policies.oracle(),
    }
