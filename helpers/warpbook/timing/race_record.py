"""The race against the libraries as recorded on a real card, for machines that have none."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from warpbook.compiler.source import read_source
from warpbook.files import course_root, write_whole
from warpbook.timing.peer_cases import MAIN
from warpbook.timing.peers import Heat, Race, moved_bytes
from warpbook.timing.results import CardFacts

PATH = Path(__file__).with_name("recorded_race.json")


def _digest() -> str:
    kernels = sorted((course_root() / "cuda_src" / "tuned").glob("*.cu"))
    digests = "".join(read_source(path).code_digest for path in kernels)
    return hashlib.sha256(digests.encode()).hexdigest()


def load() -> Race:
    document = json.loads(PATH.read_bytes())
    times = document["microseconds"]
    heats = [Heat(c, moved_bytes(c), times[c.label]) for c in MAIN if c.label in times]
    stale = document["digest"] != _digest()
    return Race(CardFacts(**document["card"]), heats, recorded=True, stale=stale)


def save(race: Race, path: Path) -> None:
    times = {
        heat.case.label: {name: round(time, 2) for name, time in heat.microseconds.items()}
        for heat in race.heats
    }
    document = {"card": asdict(race.card), "digest": _digest(), "microseconds": times}
    write_whole(path, f"{json.dumps(document, indent=1)}\n".encode())
