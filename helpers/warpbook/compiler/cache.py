"""Compiled files kept on disk, named by a hash of everything that went into them.

The cache only saves time: whatever is wrong with it, the file is compiled again.
"""

import base64
import contextlib
import json
import zlib
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from warpbook.compiler.nvrtc import Output
from warpbook.files import write_whole

# Builds are spread over 256 folders, so that pruning lists only a few files.
MAX_BUILDS_IN_A_FOLDER = 16


def _path(key: str) -> Path:
    return user_cache_path("warpbook") / "builds" / key[:2] / f"{key}.build"


def fetch(key: str) -> Output | None:
    try:
        fields = json.loads(zlib.decompress(_path(key).read_bytes()))  # zlib checks a sum
    except (OSError, zlib.error):
        return None
    with contextlib.suppress(OSError):
        _path(key).touch()
    fields["cubin"] = base64.b64decode(fields["cubin"])
    return Output(**fields)


def keep(key: str, output: Output) -> None:
    fields = asdict(output) | {"cubin": base64.b64encode(output.cubin).decode()}
    path = _path(key)
    with contextlib.suppress(OSError):  # it is read-only or full, or another process is pruning
        write_whole(path, zlib.compress(json.dumps(fields).encode(), 1), durable=False)
        newest_first = sorted(path.parent.iterdir(), key=lambda each: -each.stat().st_mtime)
        for entry in newest_first[MAX_BUILDS_IN_A_FOLDER:]:
            entry.unlink()
