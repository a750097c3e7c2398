"""Timings as recorded on a real card, each with the hash of the code that was timed."""

import ast
import hashlib
import inspect
import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from warpbook.files import write_whole
from warpbook.problem.host import Launcher
from warpbook.timing.measure import Entry
from warpbook.timing.results import CardFacts, Point, Role


def key(entry: Entry) -> str:
    name = entry.ladder.library_name if entry.series.role is Role.LIBRARY else entry.series.name
    return f"{entry.ladder.name}/{name}"


def digest(entry: Entry) -> str:
    """It changes with the kernel, its headers and its host code, and not with their comments."""
    if entry.series.role is Role.LIBRARY:
        return ""
    parts = entry.problem.read().code_digest, _host_code(entry.problem.launch)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _host_code(launch: Launcher) -> str:
    code = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(launch))))
    used = inspect.getclosurevars(launch)
    values = {**used.globals, **used.nonlocals}.items()
    return f"{code} {sorted(each for each in values if isinstance(each[1], int | str | tuple))}"


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {"card": None, "records": {}}


def fill_from_records(entries: Sequence[Entry], path: Path) -> CardFacts | None:
    """Returns the card that they were recorded on, if anything was."""
    document = _read(path)
    for entry in entries:
        if record := document["records"].get(key(entry)):
            entry.series.points = [Point(*point) for point in record["points"]]
            entry.series.stale = record["digest"] != digest(entry)
    return CardFacts(**document["card"]) if document["card"] else None


def save(entries: Sequence[Entry], card: CardFacts, path: Path) -> None:
    def line(entry: Entry) -> str:
        points = [[round(n, 2) for n in astuple(point)] for point in entry.series.points]
        return f' "{key(entry)}": {json.dumps({"digest": digest(entry), "points": points})}'

    records = ",\n".join(map(line, entries))
    write_whole(
        path, f'{{"card": {json.dumps(asdict(card))}, "records": {{\n{records}\n}}}}\n'.encode()
    )
