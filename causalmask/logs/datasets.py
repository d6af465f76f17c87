"""Public alarm logs with graphs drawn by experts, from github.com/gcastle-hub/dataset (MIT)."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import networkx as nx
import pandas as pd

from .alarms import read_log
from .edges import read_graph
from .topology import read_topology

URL = "https://raw.githubusercontent.com/gcastle-hub/dataset/e6bfbde898baf1d013cc1473ab484938e4d906d2/alarm/"
SHA256 = {
    "18V_55N_Wireless": "efd2fbb1f8ae7790c285fe76ebd5860e925b2d41aca887f92ca43b566d7c2614",
    "24V_439N_Microwave": "fad2fdb1e4095b7f50dee89725e5a6d6568f370060704480aac5d00626550de1",
}


@dataclass(frozen=True, repr=False)
class Dataset:
    """A log, with its topology and its true graph where it has them."""

    log: pd.DataFrame
    topology: nx.Graph | None = None
    graph: nx.DiGraph | None = None

    def __repr__(self) -> str:
        types, devices = self.log["type"].nunique(), self.log["device"].nunique()
        return f"Dataset({len(self.log):,} alarms, {types} types, {devices} devices)"


def fetch(name: str | PathLike[str], *, cache: str | PathLike[str] | None = None, url: str = URL) -> Dataset:
    """A public data set by its name, or any folder that holds an `Alarm.csv`.

    A named one is downloaded from `url` once, checked against its checksum, and kept in `cache`
    (by default the system's cache folder). `Topology.npy` and `DAG.npy` are read if present.
    """
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name not in SHA256:
            raise ValueError(f"{str(name)!r} is neither a folder nor one of {list(SHA256)}.")
        folder = _download(str(name), cache, url)
    topology, graph = folder / "Topology.npy", folder / "DAG.npy"
    return Dataset(
        read_log(folder / "Alarm.csv"),
        read_topology(topology) if topology.exists() else None,
        read_graph(graph) if graph.exists() else None,
    )


def _download(name: str, cache: str | PathLike[str] | None, url: str) -> Path:
    import pooch

    archive = f"{name}.tar.gz"
    try:
        files = pooch.retrieve(
            f"{url.rstrip('/')}/{archive}",
            known_hash=f"sha256:{SHA256[name]}",
            fname=archive,
            path=cache or pooch.os_cache("causalmask"),
            processor=pooch.Untar(),
        )
    except OSError as error:
        raise OSError(
            f"Could not fetch {archive} from {url} ({error}). "
            "Download and unpack it yourself, and pass the folder to fetch."
        ) from None
    return next(Path(file).parent for file in files if Path(file).name == "Alarm.csv")
