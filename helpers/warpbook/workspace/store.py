"""Small JSON documents in the workspace's .warpbook/ folder, each with a format version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from warpbook.files import write_whole
from warpbook.workspace.folder import Workspace, WorkspaceError

FORMAT = 1


def read(workspace: Workspace, name: str) -> dict[str, Any]:
    path = workspace.private / f"{name}.json"
    try:
        document = json.loads(path.read_bytes())
        is_newer = document["format"] > FORMAT
        entries = (
            None if is_newer else {key: dict(each) for key, each in document["entries"].items()}
        )
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise WorkspaceError(
            f"{path} is damaged. Mend it, or delete it: your .cu files are not affected, and "
            "`warpbook check` records your passes again."
        ) from None
    if entries is None:
        raise WorkspaceError(f"{path} was written by a newer warpbook. Upgrade this one to use it.")
    return entries


@contextmanager
def editing(workspace: Workspace, name: str) -> Iterator[dict[str, Any]]:
    with workspace.lock():
        entries = read(workspace, name)
        yield entries
        text = json.dumps({"format": FORMAT, "entries": entries}, indent=1)
        write_whole(workspace.private / f"{name}.json", text.encode())
