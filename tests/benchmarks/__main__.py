"""Every benchmark: `python tests/benchmarks [PART ...] [--logs FOLDER]`. It needs the `benchmarks` extra."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PARTS = ["envs", "features", "maskable_ppo", "cartpole", "widgets", "course", "logs"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--logs", metavar="FOLDER", help="the logs with known graphs that the last part needs")
options = parser.parse_args()
parts = options.parts or (PARTS if options.logs else PARTS[:-1])
if not set(parts) <= set(PARTS) or ("logs" in parts and not options.logs):
    parser.error(f"choose from {', '.join(PARTS)}; logs needs --logs FOLDER")
for part in parts:
    print(f"\n== {part} ==", flush=True)
    arguments = [options.logs, "--ttpm", "110", "--scale"] if part == "logs" else []
    threads = (
        {} if part in ("widgets", "course") else {"OMP_NUM_THREADS": "1"}
    )  # CPU time is then time waited
    command = [sys.executable, Path(__file__).with_name(f"{part}.py"), *arguments]
    subprocess.run(command, check=True, env=os.environ | threads)
