"""The curve of a file's previous version, kept in the user's cache folder."""

import contextlib
import hashlib
import json
import zlib
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from warpbook.checking.kernel_names import kernel_names
from warpbook.estimating.card import h100_rates
from warpbook.estimating.limits import Limit
from warpbook.files import write_whole
from warpbook.problem.reference import ReferenceJob
from warpbook.timing.measure import SMALLEST_SIZE, Entry, weightless
from warpbook.timing.results import CardFacts, Point, Role, Series

MAX_CURVES = 500
_FINGERPRINT = 4096  # elements


def previous_version(entry: Entry, card: CardFacts) -> Series | None:
    """Keeps the entry's curve, and returns the last one that came from other code."""
    series, path = entry.series, _path(entry, card)
    now = {
        "code": entry.problem.read().code_digest,
        "calls": {str(size): _digest(calls) for size, calls in series.calls.items()},
        "points": [astuple(point) for point in series.points],
        "limits": list(series.limits.items()),
    }
    earlier, found = None, None
    # It is a cache: what is missing or damaged, or cannot be written, costs only the comparison.
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        kept = next((e for e in json.loads(path.read_bytes()) if _is_edited(e, now)), None)
        earlier, found = kept, kept and _as_series(kept, series)
    with contextlib.suppress(OSError):
        write_whole(path, json.dumps([now, earlier] if earlier else [now]).encode())
        by_age = sorted(path.parent.glob("*.json"), key=lambda each: each.stat().st_mtime)
        for old in by_age[:-MAX_CURVES]:
            old.unlink()
    return found


def _is_edited(kept: dict[str, Any], now: dict[str, Any]) -> bool:
    launches_differ = any(kept["calls"].get(size, own) != own for size, own in now["calls"].items())
    return kept["code"] != now["code"] or launches_differ


def _data(entry: Entry) -> list[Any]:
    """A Problem's inputs may be changed too, and what that does to the time is no edit's doing."""
    problem = entry.problem
    if not (isinstance(problem.job, ReferenceJob) and problem.ladder):
        return []
    size = min(problem.ladder.sizes, default=SMALLEST_SIZE)
    inputs = entry.ladder.inputs(weightless, size).values()
    arrays = (each for each in inputs if isinstance(each, np.ndarray))
    return [zlib.crc32(each.flat[:_FINGERPRINT].tobytes()) for each in arrays]


def _path(entry: Entry, card: CardFacts) -> Path:
    """One for each file, job and way of timing. A template's arguments may change with an edit."""
    kernels = sorted({name.partition("<")[0] for name in kernel_names(entry.problem)})
    timed_by = h100_rates() if entry.series.estimated else card.name
    job = (entry.ladder.name, _data(entry))
    key = _digest(str(entry.problem.path), entry.series.name, job, kernels, timed_by)
    return user_cache_path("warpbook") / "curves" / f"{key}.json"


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _as_series(kept: dict[str, Any], now: Series) -> Series | None:
    """Only where the job was the same, which its size and its bytes tell."""
    jobs = {(point.size, point.bytes) for point in now.points}
    points = [Point(*point) for point in kept["points"]]
    if not any((point.size, point.bytes) in jobs for point in points):
        return None
    limits = {size: Limit(limit) for size, limit in kept["limits"]}
    return Series(now.name, Role.PREVIOUS, points, estimated=now.estimated, limits=limits)
