"""Tells a notebook that was only run from one that was edited."""

import json
import time
from itertools import count
from pathlib import Path

from warpbook.files import write_whole
from warpbook.workspace.passes import sha256

_FIRST_RELEASE = Path(__file__).with_name("first_lessons.json")


def text_hash(notebook: bytes) -> str | None:
    """Of the cells' text alone, which running leaves as it is. None if it is no notebook."""
    try:
        texts = ["".join(cell["source"]) for cell in json.loads(notebook)["cells"]]
    except (ValueError, LookupError, TypeError):
        return None
    # Running the last cell adds an empty one.
    return sha256(json.dumps([text for text in texts if text.strip()]).encode())


def was_only_run(text: str, handed_out: str | None) -> bool:
    """0.1.0 did not note the text that it handed out."""
    return text in ([handed_out] if handed_out else json.loads(_FIRST_RELEASE.read_bytes()))


def set_aside(path: Path) -> Path:
    """Copy a notebook beside itself, where its links and relative paths still work."""
    stem = f"{path.stem}.yours-{time.strftime('%Y-%m-%d')}"
    names = (f"{stem}-{number}.ipynb" if number > 1 else f"{stem}.ipynb" for number in count(1))
    copy = next(each for each in map(path.with_name, names) if not each.exists())
    write_whole(copy, path.read_bytes())
    return copy
