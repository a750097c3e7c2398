"""Puts the notebooks into a wheel as they were committed, whatever a learner has done to them."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CleanNotebooks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        for chapter in Path(self.root).glob("cuda_src/solutions/[0-9]*"):
            path = Path(self.root, "notebooks", f"{chapter.name}.ipynb")
            clean = Path(self._folder.name, path.name)
            clean.write_text(_without_outputs(self._committed(path)), encoding="utf-8")
            build_data["force_include"][str(clean)] = f"warpbook/material/notebooks/{path.name}"

    def finalize(self, *_: Any) -> None:
        self._folder.cleanup()

    def _committed(self, path: Path) -> bytes:
        """Outside a git checkout, the file as it is."""
        command = ["git", "show", f"HEAD:./notebooks/{path.name}"]
        try:
            return subprocess.check_output(command, cwd=self.root, stderr=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError):
            return path.read_bytes()


def _without_outputs(content: bytes) -> str:
    notebook = json.loads(content)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
