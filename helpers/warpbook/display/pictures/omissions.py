"""What a picture says of the parts of a run that its timeline does not hold."""

from itertools import groupby

from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Timeline
from warpbook.words import listed

CUT_SHORT = "The run was too long to record, so only its beginning is drawn."


def omissions(timeline: Timeline) -> list[str]:
    sentences = []
    partial = [(n, each) for n, each in enumerate(timeline.launches, 1) if not each.is_whole]
    for number, launch in partial[:1]:
        whose = f"launch {number}'s" if len(timeline.launches) > 1 else "the"
        sentences.append(
            f"Of {whose} {launch.geometry.blocks:,} blocks, only {_spans(launch.blocks)} are drawn."
        )
    if len(partial) > 1:
        sentences.append("Later launches are drawn in part too.")
    if timeline.is_cut_short:
        sentences.append(CUT_SHORT)
    if any(each.is_dropped and each.kind == AccessKind.LOAD for each in timeline.accesses()):
        sentences.append("A faulty read gives 0 here. On a GPU it may give anything, or crash.")
    return sentences


def _spans(numbers: tuple[int, ...]) -> str:
    spans = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [f"{number:,}" for _, number in pairs]
        spans += run if len(run) < 3 else [f"{run[0]} to {run[-1]}"]
    return listed(spans)
