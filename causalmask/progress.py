"""One kind of progress bar, for notebooks and terminals alike."""

from typing import Any


def progress_bar(total: int, show: bool = True, unit: str = "step") -> Any:
    """A bar that is gone when its work is done."""
    from tqdm.auto import tqdm  # in a notebook this loads ipywidgets, which is slow

    return tqdm(total=total, disable=not show, unit=unit, leave=False)
