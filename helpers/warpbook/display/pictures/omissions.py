"""What a picture says of the parts of a run that its timeline does not hold."""

from warpbook.display.pictures.naming import spans
from warpbook.simulator.access import AccessKind
from warpbook.simulator.events import Timeline

CUT_SHORT = "The run was too long to record, so only its beginning is drawn."


def omissions(timeline: Timeline) -> list[str]:
    sentences = []
    partial = [(n, each) for n, each in enumerate(timeline.launches, 1) if not each.is_whole]
    for number, launch in partial[:1]:
        whose = f"launch {number}'s" if len(timeline.launches) > 1 else "the"
        sentences.append(
            f"Of {whose} {launch.geometry.blocks:,} blocks, only {spans(launch.blocks)} are drawn."
        )
    if len(partial) > 1:
        sentences.append("Later launches are drawn in part too.")
    if timeline.is_cut_short:
        sentences.append(CUT_SHORT)
    if any(each.is_dropped and each.kind == AccessKind.LOAD for each in timeline.accesses()):
        sentences.append("A faulty read gives 0 here. On a GPU it may give anything, or crash.")
    return sentences
