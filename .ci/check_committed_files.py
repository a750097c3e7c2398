"""What a learner may change in a checkout must be pristine in the repository."""

import sys

import nbformat

from warpbook.course.course import own_course
from warpbook.files import course_root

root, problems = course_root(), []
starters = {
    root / "cuda_src/puzzles" / each.file: each.starter_text
    for each in own_course().puzzles.values()
}
for path in sorted({*starters, *root.glob("cuda_src/puzzles/*/*.cu")}):
    if not path.exists() or path.read_text(encoding="utf-8") != starters.get(path):
        problems.append(f"{path} is not its puzzle's starter. Run: warpbook reset {path.stem}")
for path in root.glob("notebooks/*.ipynb"):
    cells = nbformat.read(path, as_version=4).cells
    if any(cell.get("outputs") or cell.get("execution_count") for cell in cells):
        problems.append(f"{path} has outputs. Clear them.")
sys.exit("\n".join(problems) or 0)
