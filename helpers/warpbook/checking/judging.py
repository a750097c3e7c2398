"""Holds a run's outputs to the reference, and says what is wrong with them."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warpbook.checking.trial import Result, Trial
from warpbook.errors import KernelError
from warpbook.findings import Finding, Kind
from warpbook.problem.cases import Case, Inputs
from warpbook.problem.elements import element, first, number, region
from warpbook.problem.job import Job, Mismatch, NoEvidenceError, Outputs
from warpbook.problem.structs import by_field


@dataclass(frozen=True)
class Failure:
    case: Case
    findings: list[Finding]
    is_explained: bool = True
    """False for a wrong answer whose cause nothing has shown."""
    has_stray_nan: bool = False
    """A NaN came out, though the right outputs have none."""


def judge(
    trial: Trial, case: Case, inputs: Inputs, fresh_trial: Callable[[], Trial] | None = None
) -> Failure | Result:
    """Run a case. With `fresh_trial`, a wrong answer is rerun on other inputs to find its cause."""

    def rerun(changed: Inputs) -> Outputs:
        assert fresh_trial
        try:
            return fresh_trial().run(changed, case.shifts).outputs
        except KernelError:
            raise NoEvidenceError from None

    try:
        result = trial.run(inputs, case.shifts)
    except KernelError as error:
        return Failure(case, list(error.findings))
    for name, unwritten in result.unwritten.items():
        if unwritten.any():
            finding = Finding(Kind.WRONG_ANSWER, _never_written(name, unwritten))
            return Failure(case, [finding], is_explained=False)
    with np.errstate(all="ignore"):
        mismatch = _first_mismatch(trial.problem.job, inputs, result.outputs, rerun)
        if mismatch is None:
            return result
        cause = ""
        with contextlib.suppress(NoEvidenceError):
            cause = mismatch.job.cause(mismatch) if fresh_trial else ""
    finding = Finding(Kind.WRONG_ANSWER, f"{_differences(mismatch)} {cause}".strip())
    has_stray_nan = _has_nan(mismatch.got) and not _has_nan(mismatch.want)
    return Failure(case, [finding], is_explained=bool(cause), has_stray_nan=has_stray_nan)


def _has_nan(values: np.ndarray) -> bool:
    return bool((values != values).any())


def _first_mismatch(
    job: Job, inputs: Inputs, outputs: Outputs, rerun: Callable[[Inputs], Outputs]
) -> Mismatch | None:
    outputs = by_field(outputs)
    for name, want in job.expected(inputs).items():
        wrong = job.wrong(name, inputs, outputs[name], want)
        if wrong.any():
            return Mismatch(job, name, inputs, outputs[name], want, wrong, rerun)
    return None


def _never_written(name: str, unwritten: np.ndarray) -> str:
    if unwritten.all():
        return f"{name} was never written."
    verb = "was" if unwritten.sum() == 1 else "were"
    count = f"{unwritten.sum():,} of {name}'s {unwritten.size:,} elements"
    return f"{count} {verb} never written: {region(unwritten)}."


def _differences(mismatch: Mismatch) -> str:
    wrong, index = mismatch.wrong, first(mismatch.wrong)
    got, want = mismatch.got[index], mismatch.want.astype(mismatch.got.dtype)[index]
    message = f"{element(mismatch.name, index)} is {number(got)}, and should be {number(want)}."
    if wrong.size == 1:
        return message
    if wrong.all():
        return f"{message} All {wrong.size:,} differ."
    verb = "differs" if wrong.sum() == 1 else "differ"
    return f"{message} {wrong.sum():,} of {wrong.size:,} {verb}: {region(wrong)}."
