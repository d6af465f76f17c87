"""From a saved file back to a run."""

from os import PathLike
from typing import Any

import pandas as pd

from .. import masks, saving
from ..alarms import Scenario
from ..discovery import Discovery, Penalty, Transitions, clearing_att, count_att
from ..network import Network
from ..runs import Run

KNOWN = (Scenario, Network, Discovery, Penalty, Transitions, clearing_att, count_att)
RULES = (masks.active, masks.root_candidates, masks.top_k)


def load_run(path: str | PathLike, mask: masks.Rule | None = None, agent: Any = None) -> Run:
    """Read a run. A file holds no code, so a `mask` or `agent` of your own must be passed in again."""
    from .. import agents
    from ..alarms.sight import AlarmSight

    known: dict[str, Any] = {item.__name__: item for item in (*KNOWN, *RULES, *agents.AGENTS.values())}
    try:
        parts, weights = saving.read(path, known)
        parts |= {name: given for name, given in {"mask": mask, "agent": agent}.items() if given is not None}
        if not (own := [name for name in ("mask", "agent") if isinstance(parts[name], saving.Own)]):
            # Version 1 has no graph of the policy's own, no kinds, no learner, transitions or testing.
            network, graphs, steps = parts["scenario"].network, [*parts["graphs"]], parts.get("transitions")
            sight = AlarmSight(network, parts["mask"], parts["blame"], parts.get("kinds", network.types))
            policy = agents.Policy.untrained(parts["agent"], sight, parts["seed"])
            policy.graph = parts.get("graph", graphs[-1][1].copy() if graphs else None)
            agents.set_weights(policy.agent, weights)
            episodes = pd.DataFrame(dict(parts["episodes"]))
            return Run(
                policy,
                **{name: parts[name] for name in ("agent", "seed", "scenario", "discovery", "steps")},
                learner=parts.get("learner"),
                graphs=graphs,
                gathered=len(steps or ()),
                records=[steps] if steps else [],
                rows=list(episodes.assign(testing=episodes.get("testing", 0.0)).itertuples(False, None)),
            )
    except saving.Newer as error:
        raise ValueError(f"{path} has {error}: upgrade it") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # zip, JSON, NumPy and torch each have their own ways to fail
        raise ValueError(f"{path} is damaged, or is not a saved run: {error}") from error
    name = own[0]
    raise ValueError(
        f"{path} used your own {name}, {parts[name].name!r}: pass it as load_run(path, {name}=...)"
    )
