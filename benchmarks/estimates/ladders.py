"""The course's solutions, estimated at every size at which they were recorded."""

import math
from dataclasses import dataclass
from itertools import combinations

from warpbook.course.course import own_course
from warpbook.timing import records
from warpbook.timing.estimated import Curve
from warpbook.workspace.timings import recorded_entries

CLEARLY_APART = 1.3


@dataclass(frozen=True)
class Rung:
    ladder: str
    name: str
    size: int
    measured: float
    estimated: float

    @property
    def ratio(self) -> float:
        return self.estimated / self.measured


def rungs() -> list[Rung]:
    course = own_course()
    entries = list({records.key(entry): entry for entry in recorded_entries(course)}.values())
    records.fill_from_records(entries, course.records)
    found = []
    for entry in entries:
        curve, names = Curve(entry), (entry.ladder.name, entry.series.name)
        for point in entry.series.points:
            estimated = curve.at(point.size).point.microseconds
            found.append(Rung(*names, point.size, point.microseconds, estimated))
    return found


def orders(found: list[Rung]) -> list[bool]:
    """For each two rungs that a card tells apart at one size: whether the estimates agree."""
    return [
        (one.estimated > other.estimated) == (one.measured > other.measured)
        for one, other in combinations(found, 2)
        if (one.ladder, one.size) == (other.ladder, other.size)
        and abs(math.log(one.measured / other.measured)) >= math.log(CLEARLY_APART)
    ]
