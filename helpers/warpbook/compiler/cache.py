"""Compiled files kept on disk, named by a hash of everything that went into them."""

import contextlib
import json
from dataclasses import asdict
from pathlib import Path

from platformdirs import user_cache_path

from warpbook.compiler.nvrtc import Output
from warpbook.files import write_whole

MAX_BUILDS = 2000


def _folder() -> Path:
    return user_cache_path("warpbook") / "builds"


def cubin_path(key: str) -> Path:
    return _folder() / f"{key}.cubin"


def fetch(key: str) -> Output | None:
    try:
        fields = json.loads((_folder() / f"{key}.json").read_bytes())
        return Output(**fields, cubin=cubin_path(key).read_bytes())
    except FileNotFoundError:
        return None


def keep(key: str, output: Output) -> None:
    fields = asdict(output)
    write_whole(cubin_path(key), fields.pop("cubin"))
    write_whole(_folder() / f"{key}.json", json.dumps(fields).encode())
    entries = list(_folder().glob("*.json"))
    if len(entries) > MAX_BUILDS:
        with contextlib.suppress(FileNotFoundError):  # another process is pruning too
            for entry in sorted(entries, key=lambda each: each.stat().st_mtime)[: MAX_BUILDS // 4]:
                entry.unlink()
                entry.with_suffix(".cubin").unlink()
