"""A digest of everything that a run depends on, so that a sweep never reuses a result from other settings.

A pickle would not do: it names a function, and misses an edit to its body or to a global that it reads.
"""

import site
import sys
import sysconfig
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from uuid import uuid4

import joblib
import networkx as nx

PACKAGE = Path(__file__).parents[1]
INSTALLED = (str(PACKAGE), sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def fingerprint(value: object) -> str:
    return joblib.hash([_library(), repr(_describe(value, ()))])


@cache
def _library() -> str:
    computing = [
        path for path in sorted(PACKAGE.rglob("*.py")) if path.parent.name not in ("plots", "widgets")
    ]
    return joblib.hash([[path.read_bytes() for path in computing], version("numpy"), version("torch")])


def _describe(value: Any, inside: tuple[int, ...]) -> Any:
    """`value` as nested lists of text."""
    if id(value) in inside:
        return inside.index(id(value))
    parts = _parts(value)
    return parts if isinstance(parts, str) else [_describe(part, (*inside, id(value))) for part in parts]


def _parts(value: Any) -> str | list:
    match value:
        case str() | bytes() | int() | float() | None:
            return repr(value)
        case list() | tuple():
            return list(value)
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case nx.Graph():
            return [list(value), list(value.edges(data=True))]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case ModuleType() if _installed(value.__name__):
            return value.__name__
        case ModuleType():
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        case FunctionType():
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            if _installed(value.__module__):
                return [value.__module__, value.__qualname__, held]
            read = [value.__globals__.get(name) for name in _names(value.__code__)]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, held, read]
        case type() if _installed(value.__module__):
            return f"{value.__module__}.{value.__qualname__}"
        case type():
            skipped = ("__dict__", "__weakref__", "__dataclass", "__firstlineno__", "__slotnames__", "_abc")
            return [
                value.__bases__,
                [item for item in vars(value).items() if not item[0].startswith(skipped)],
            ]
    if is_dataclass(value):
        return [type(value), [getattr(value, field.name) for field in fields(value)]]
    if not _installed(type(value).__module__) and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    try:
        return joblib.hash(value)
    except Exception:  # what cannot be read cannot be shown to be unchanged
        return uuid4().hex


def _names(code: CodeType) -> list[str]:
    inner = [name for item in code.co_consts if isinstance(item, CodeType) for name in _names(item)]
    return [*code.co_names, *inner]


def _installed(module: str | None) -> bool:
    """Whether a module is part of Python, of a package or of this library, rather than the user's own."""
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return module != "__main__" and (module in sys.builtin_module_names or file.startswith(INSTALLED))
