"""The solutions' timings as recorded on a real card, each with the hash of what was timed."""

import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from warpbook.compiler.source import read_source
from warpbook.course.catalog import PUZZLES
from warpbook.files import write_whole
from warpbook.timing.measure import Entry
from warpbook.timing.results import CardFacts, Point

PATH = Path(__file__).with_name("recorded.json")


def _key(entry: Entry) -> str:
    return f"{entry.ladder.name}/{entry.series.name if entry.series.role != 'library' else 'CuPy'}"


def _digest(entry: Entry) -> str:
    if entry.series.role == "library":
        return ""
    return read_source(PUZZLES[entry.series.name].solution_path).digest


def fill_from_records(entries: list[Entry]) -> CardFacts:
    document = json.loads(PATH.read_bytes())
    for entry in entries:
        record = document["records"].get(_key(entry), {"digest": None, "points": []})
        entry.series.points = [Point(*point) for point in record["points"]]
        entry.series.stale = record["digest"] != _digest(entry)
    return CardFacts(**document["card"])


def distinct(entries: list[Entry]) -> list[Entry]:
    return list({_key(entry): entry for entry in entries}.values())


def save(entries: list[Entry], card: CardFacts, path: Path) -> None:
    def line(entry: Entry) -> str:
        points: list[Any] = [[round(n, 2) for n in astuple(point)] for point in entry.series.points]
        return f' "{_key(entry)}": {json.dumps({"digest": _digest(entry), "points": points})}'

    records = ",\n".join(map(line, entries))
    write_whole(
        path, f'{{"card": {json.dumps(asdict(card))}, "records": {{\n{records}\n}}}}\n'.encode()
    )
