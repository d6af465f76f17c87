"""Copy the course's notebooks into a new folder."""

import argparse
import shutil
from importlib.metadata import distribution
from pathlib import Path

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m causalmask", description=__doc__)
    parser.add_argument("folder", nargs="?", default="causalmask-course", type=Path)
    folder = parser.parse_args().folder
    if folder.exists():
        parser.error(f"{folder} already exists, and may hold your work: name a new folder")
    course = str(distribution("causalmask").locate_file("causalmask/notebooks"))
    shutil.copytree(course, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    print(f'The course is ready. Open it with: jupyter lab "{folder}"')
