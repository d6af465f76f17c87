"""Run All on a copy of each notebook, from a fresh kernel."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

with TemporaryDirectory() as scratch:
    notebooks = Path(__file__).parents[2] / "notebooks"
    copy = shutil.copytree(notebooks, Path(scratch) / "notebooks", ignore=shutil.ignore_patterns(".*"))
    subprocess.run([sys.executable, copy / "execute.py"], check=True)
