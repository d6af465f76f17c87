"""Writing files whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: str | PathLike) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        draft = Path(folder) / target.name
        yield draft
        draft.replace(target)
