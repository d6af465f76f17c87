"""Imports run one way, so neither the learner nor the agents can reach the simulator."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import causalmask

ROOT = Path(causalmask.__file__).parent
PLUMBING = ["checks", "seeds", "arrays", "files", "progress", "episodes", "exercises"]
LAYERS = [*PLUMBING, "graphs", "network", "masks", "discovery", "steps", "saving", "runs", "loop"]
LAYERS += ["agents", "alarms", "logs", "theory"]
LAYERS += ["experiments", "plots", "widgets", "__init__", "__main__"]


def imports(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.py")), ids=lambda path: str(path.relative_to(ROOT)))
def test_imports_point_up_the_list(path):
    layer, names = (
        path.relative_to(ROOT).parts[0].removesuffix(".py"),
        [name.split(".") for name in imports(path)],
    )
    used = {name[1] for name in names if name[0] == "causalmask"}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])
    if layer == "agents":
        assert used <= {*PLUMBING, "network", "steps", "runs", "loop", "agents"}
    else:
        assert "torch" not in {name[0] for name in names}


def test_heavy_libraries_load_only_when_needed():
    script = """if True:
        import sys, causalmask as cm
        scenario = cm.Scenario.small()
        cm.discover(cm.record(scenario, cm.policies.random(), 200).log, progress=False)
        assert not {"torch", "matplotlib"} & set(sys.modules)
        cm.widgets.MaskExplorer(scenario), cm.theory
        assert "torch" not in sys.modules
        cm.train(scenario, steps=300, progress=False)
        assert "torch" in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
