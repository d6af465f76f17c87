"""Saved runs: one zip file of JSON and plain arrays, so that loading runs no code.

notebooks/reference/api.md describes the format.
"""

import json
import zipfile
from dataclasses import fields, is_dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .. import masks
from ..alarms import Scenario
from ..discovery import Discovery, Penalty
from ..files import replacing
from ..network import Network
from .policy import CausalPolicy
from .runs import Run

FORMAT, VERSION = "causalmask run", 1
MAX_BYTES = 2**31  # unpacked
FIELDS = ("scenario", "agent", "discovery", "seed", "steps", "graphs")
RULES = {"active": masks.active, "root_candidates": masks.root_candidates}


def _classes() -> dict[str, type]:
    """The only classes that a file can name."""
    from ..agents import AGENTS

    return {c.__name__: c for c in (Scenario, Network, Discovery, Penalty, masks.top_k, *AGENTS.values())}


def save_run(run: Run, path: str | PathLike) -> None:
    """Write a run. If this fails, a file already at `path` is left as it was."""
    from ..agents import weights_of

    arrays = {f"weights/{name}": values for name, values in weights_of(run.policy.agent).items()}
    classes, rules = set(_classes().values()), {id(rule): name for name, rule in RULES.items()}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"arrays/{len(arrays)}"] = value
            return {"array": name}
        if isinstance(value, nx.DiGraph):
            edges = [(i, j, list(data.items())) for i, j, data in value.edges(data=True)]
            return {"nodes": encode(list(value)), "edges": encode(edges)}
        if is_dataclass(value) and type(value) in classes:
            return {
                "class": type(value).__name__,
                "fields": {f.name: encode(getattr(value, f.name)) for f in fields(value)},
            }
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        if callable(value):
            return (
                {"rule": rules[id(value)]}
                if id(value) in rules
                else {"own": getattr(value, "__name__", type(value).__name__)}
            )
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        raise TypeError(f"cannot save {value!r}: names must be text, numbers or tuples of them")

    parts = {name: getattr(run, name) for name in FIELDS}
    parts |= {"mask": run.policy.mask, "blame": run.policy.blame}
    parts["episodes"] = [(column, run.episodes[column].to_numpy()) for column in run.episodes]
    header = {"format": FORMAT, "version": VERSION} | {name: encode(part) for name, part in parts.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run.json", json.dumps(header))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)


def load_run(path: str | PathLike, mask: masks.Rule | None = None, agent: Any = None) -> Run:
    """Read a run. A file holds no code, so a `mask` or `agent` of your own must be passed in again."""
    from ..agents import set_weights

    try:
        with zipfile.ZipFile(Path(path).expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
            header = json.loads(archive.read("run.json"))
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] > VERSION:
                raise _Refused(
                    f"has format version {header['version']}, and this causalmask reads up to {VERSION}: upgrade it"
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {
                name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
                for name in names
            }

        parts = {}
        for name in (*FIELDS, "mask", "blame", "episodes"):
            given = {"mask": mask, "agent": agent}.get(name)
            if given is None and isinstance(header[name], dict) and "own" in header[name]:
                raise _Refused(
                    f"used your own {name}, {header[name]['own']!r}: pass it as load_run(path, {name}=...)"
                )
            parts[name] = _decode(header[name], arrays) if given is None else given
        rule, blame, graphs = parts.pop("mask"), parts.pop("blame"), list(parts.pop("graphs"))
        graph, network = graphs[-1][1] if graphs else None, parts["scenario"].network
        policy = CausalPolicy.untrained(parts["agent"], network, graph, rule, blame, parts["seed"])
        set_weights(
            policy.agent,
            {n.removeprefix("weights/"): a for n, a in arrays.items() if n.startswith("weights/")},
        )
        return Run(policy=policy, graphs=graphs, episodes=pd.DataFrame(dict(parts.pop("episodes"))), **parts)
    except _Refused as refusal:
        raise ValueError(f"{Path(path)} {refusal}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # zip, JSON, NumPy and torch each have their own ways to fail
        raise ValueError(f"{Path(path)} is damaged, or is not a saved run: {error}") from error


class _Refused(Exception):
    """The file is sound, but cannot be loaded as asked."""


def _decode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "rule" in value:
        return RULES[value["rule"]]
    if "class" in value:
        return _classes()[value["class"]](
            **{name: _decode(item, arrays) for name, item in value["fields"].items()}
        )
    graph = nx.DiGraph()
    graph.add_nodes_from(_decode(value["nodes"], arrays))
    graph.add_edges_from((i, j, dict(data)) for i, j, data in _decode(value["edges"], arrays))
    return graph
