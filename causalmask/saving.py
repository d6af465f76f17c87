"""The file of a saved run: one zip of JSON and plain arrays, so that loading runs no code.

notebooks/reference/api.md describes the format.
"""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from .files import replacing

FORMAT, VERSION = "causalmask run", 2
MAX_BYTES = 2**31  # unpacked
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Own:
    """Stands for a user's code, which a file only names."""

    name: str

    def __call__(self, *arguments: Any) -> Any:
        raise ValueError(
            f"a saved run holds no code, so pass your own {self.name!r} in again, as part of graph="
        )


class Newer(Exception):
    """The file is sound, but of a later format."""


def write(path: str | PathLike, parts: Mapping[str, Any], weights: Arrays) -> None:
    arrays = {f"weights/{name}": values for name, values in weights.items()}
    header = {"format": FORMAT, "version": VERSION} | {k: _encode(part, arrays) for k, part in parts.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run.json", json.dumps(header))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, values, allow_pickle=False)


def read(path: str | PathLike, known: Mapping[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """The parts and the weights. `known` holds the only classes and functions that the file may name."""
    with zipfile.ZipFile(Path(path).expanduser()) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
        header = json.loads(archive.read("run.json"))
        if header["format"] != FORMAT:
            raise ValueError(f"its format is {header['format']!r}")
        if header["version"] > VERSION:
            raise Newer(f"format version {header['version']}, and this causalmask reads up to {VERSION}")
        arrays = {
            name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
    weights = {name.removeprefix("weights/"): a for name, a in arrays.items() if name.startswith("weights/")}
    return {name: _decode(part, arrays, known) for name, part in header.items()}, weights


def _encode(value: Any, arrays: Arrays) -> Any:
    ours = str(getattr(value, "__module__", "")).startswith(f"{__package__}.")
    if isinstance(value, Own):
        return {"own": value.name}
    if isinstance(value, np.ndarray):
        arrays[name := f"arrays/{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, sparse.csr_array):
        return {"sparse": _encode([value.data, value.indices, value.indptr, value.shape], arrays)}
    if isinstance(value, nx.DiGraph):
        edges = [(i, j, list(data.items())) for i, j, data in value.edges(data=True)]
        parts = {"nodes": list(value), "edges": edges, "about": list(value.graph.items())}
        return {name: _encode(part, arrays) for name, part in parts.items()}
    if ours and is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: _encode(getattr(value, field.name), arrays) for field in fields(value)}
        return {"class": type(value).__name__, "fields": parts}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    if callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        return {"rule": name} if ours and not isinstance(value, type) else {"own": name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"cannot save {value!r}: names and attributes must be text, numbers or tuples of them")


def _decode(value: Any, arrays: Arrays, known: Mapping[str, Any]) -> Any:
    def decode(part: Any) -> Any:
        return _decode(part, arrays, known)

    match value:
        case list():
            return tuple(map(decode, value))
        case {"array": name}:
            return arrays[name]
        case {"sparse": parts}:
            *parts, shape = decode(parts)
            (matrix := sparse.csr_array(tuple(parts), shape)).check_format()
            return matrix
        case {"rule": name}:
            return known[name]
        case {"own": name}:
            return Own(name)
        case {"class": name, "fields": parts}:
            return known[name](**{key: decode(part) for key, part in parts.items()})
        case dict():
            graph = nx.empty_graph(decode(value["nodes"]), nx.DiGraph)
            graph.add_edges_from((i, j, dict(data)) for i, j, data in decode(value["edges"]))
            graph.graph.update(decode(value.get("about", [])))
            return graph
    return value
