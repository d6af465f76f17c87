"""Copy the course into a new folder, with its data and the source that it links to."""

import argparse
import re
import shutil
from pathlib import Path

import nbformat

LIBRARY = Path(__file__).parent
# A wheel holds the notebooks inside the package, and a clone beside it.
COURSE = LIBRARY / "notebooks" if (LIBRARY / "notebooks").exists() else LIBRARY.parent / "notebooks"


def copy_course(folder: Path, student: bool) -> None:
    litter = [".*", "__pycache__"]
    for_teachers = ["execute.py", "mark.py"] if student else []
    shutil.copytree(COURSE, folder, ignore=shutil.ignore_patterns(*litter, *for_teachers))
    # Jupyter opens nothing outside the folder that it serves, so the source has to come along.
    shutil.copytree(LIBRARY, folder / "source", ignore=shutil.ignore_patterns(*litter, "notebooks"))
    for page in [*folder.glob("*.ipynb"), *folder.glob("reference/*.md")]:
        text = re.sub(r"(\]\((?:\.\./)*)\.\./causalmask/", r"\1source/", page.read_text("utf-8"))
        page.write_text(without_answers(text) if student and page.suffix == ".ipynb" else text, "utf-8")


def without_answers(notebook: str) -> str:
    """Drop the solutions, and the saved outputs too, since they would answer the predictions."""
    book = nbformat.reads(notebook, as_version=4)
    book.cells = [cell for cell in book.cells if "solution" not in cell.metadata.get("tags", [])]
    for cell in book.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return nbformat.writes(book)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m causalmask", description=__doc__)
    parser.add_argument("folder", nargs="?", default="causalmask-course", type=Path)
    parser.add_argument("--student", action="store_true", help="leave out every solution and answer")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} already exists, and may hold your work: name a new folder")
    if any(options.folder.resolve().is_relative_to(copied.resolve()) for copied in (COURSE, LIBRARY)):
        parser.error(f"{options.folder} is inside what is being copied: name a folder elsewhere")
    copy_course(options.folder, options.student)
    print(f'The course is ready. Open it with: jupyter lab "{options.folder}"')
