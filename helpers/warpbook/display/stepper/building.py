"""Makes a replay of a run: its steps, where its faults are, and what it leaves out."""

from collections.abc import Iterator

import numpy as np

from warpbook.checking.stepping import SteppedRun, WrongElement
from warpbook.display.reports import in_words
from warpbook.display.stepper.replay import Block, Fault, File, Launch, Mark, Replay
from warpbook.display.stepper.steps import Steps
from warpbook.errors import printable
from warpbook.findings import Finding
from warpbook.problem.elements import spans
from warpbook.simulator.events import Collective, Timeline

_MOST_PRINTED = 10_000


def replay_of(run: SteppedRun) -> Replay:
    timeline, steps = run.recorder.timeline, Steps(run.recorder, run.source)
    partial = [each.info.name for each in steps.arrays.values() if not each.finish()]
    faults = [_fault(finding, run, steps) for finding in run.findings]
    marks = (fault.mark for fault in faults if fault.mark)
    stacks = steps.stacks()
    files = (run.source.files[number] for number in steps.files)
    return Replay(
        title=printable(run.title),
        files=[File(each.path.name, list(map(printable, each.text.split("\n")))) for each in files],
        launches=list(_launches(run)),
        steps=steps.steps,
        stacks=stacks,
        variables=steps.variables(),
        arrays=[each.shown for each in steps.arrays.values()],
        faults=faults,
        opening=next(marks, Mark(0, int(steps.steps[0].threads[0]))),
        notes=list(_notes(run, partial)),
        order=f"This is one order of many, {run.schedule.label}. On a GPU, threads go at their "
        "own pace between barriers.",
        is_cut_short=timeline.is_cut_short,
        printed="\n".join(map(printable, run.printed[:_MOST_PRINTED].splitlines()))
        + ("\n(and more)" if len(run.printed) > _MOST_PRINTED else ""),
    )


def _launches(run: SteppedRun) -> Iterator[Launch]:
    for record, state in zip(run.recorder.timeline.launches, run.recorder.states, strict=True):
        geometry = record.geometry
        blocks = [Block(number, geometry.block_index(number)) for number in record.blocks]
        leaving = np.array(sorted(state.leaving), int)
        yield Launch(state.kernel, geometry.grid, geometry.block, blocks, leaving)


def _fault(finding: Finding, run: SteppedRun, steps: Steps) -> Fault:
    text, timeline = printable(in_words(finding).replace("`", "")), run.recorder.timeline
    if not run.is_reproduced:
        remark = "The run below does not show it: it takes another case, order or build."
        return Fault(text, remark=remark)
    if run.wrong:
        return _wrong_answer(text, run.wrong, timeline, steps)
    events = timeline.events_of(finding)
    if not events:
        remark = "It lies beyond the end of the record." if timeline.is_cut_short else ""
        return Fault(text, remark=remark if finding.lines else "")
    other = _mark(events[0], finding, 0, timeline, steps) if len(events) > 1 else None
    return Fault(text, _mark(events[-1], finding, -1, timeline, steps), other)


def _mark(number: int, finding: Finding, which: int, timeline: Timeline, steps: Steps) -> Mark:
    """`which` of the finding's threads makes this event."""
    event, step, location = timeline.events[number], steps.step_of[number], finding.location
    if location:
        array = list(steps.arrays.values())[steps.touch_of[number].array]
        cell = int(array.cell_at(np.array(location.byte)))
        return Mark(step, location.threads[which], array.number, cell)
    if isinstance(event, Collective) and event.left_out.any():
        return Mark(step, int(event.threads[event.left_out][0]))
    return Mark(step, int(event.threads[0]))


def _wrong_answer(text: str, wrong: WrongElement, timeline: Timeline, steps: Steps) -> Fault:
    """It is at the last write to the element, and at the end if there is none."""
    cells = {
        each.number: int(each.cell_at(np.array(wrong.byte)))
        for each in steps.arrays.values()
        if each.snapshot
        and each.snapshot.identity == wrong.identity
        and wrong.byte < each.info.type.size
    }
    if timeline.is_cut_short:
        return Fault(text, remark="The record ends before the answer is complete.")
    for number, touch in reversed(steps.touch_of.items()):
        if touch.array in cells and touch.values is not None:
            cell = cells[touch.array]
            if (threads := touch.threads[touch.cells == cell]).size:
                mark = Mark(steps.step_of[number], int(threads[-1]), touch.array, cell)
                return Fault(text, mark, remark="The fault's step is that element's last write.")
    end = Mark(len(steps.steps) - 1, int(steps.steps[-1].threads[0]))
    if cells:
        end.array, end.cell = max(cells.items())
    return Fault(text, end, remark="No recorded step writes the marked element.")


def _notes(run: SteppedRun, partial_arrays: list[str]) -> Iterator[str]:
    timeline = run.recorder.timeline
    if not run.findings:
        yield "This run shows no fault. wb.check tries larger cases too, and counts the costs."
    if timeline.is_cut_short:
        yield "The run was too long to record, so the replay stops before its end."
    for number, launch in enumerate(timeline.launches, 1):
        if not launch.is_whole:
            whose = f"launch {number}'s" if len(timeline.launches) > 1 else "the"
            yield (
                f"Of {whose} {launch.geometry.blocks:,} blocks, only "
                f"{spans(np.array(launch.blocks))} are recorded. What the others write shows as ?."
            )
    if partial_arrays:
        yield "Far into a large array, an element that no recorded thread touches shows as ?."
    if any(each.is_dropped for each in timeline.accesses()):
        yield (
            "Here a faulty read gives 0, and a faulty write is left out. On a GPU either may do "
            "anything, or crash."
        )
