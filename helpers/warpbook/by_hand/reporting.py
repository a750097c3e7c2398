"""What a launch by hand prints and raises."""

import sys
import textwrap
from collections.abc import Sequence

from warpbook.errors import KernelError, printable
from warpbook.findings import Finding, Kind
from warpbook.simulator.trace import Trace

# A real GPU runs on past these, with a wrong answer at worst.
_SURVIVABLE = {Kind.RACE, Kind.UNINITIALIZED}


def show_output(text: str) -> None:
    print(printable(text), end="")


def warn(text: str) -> None:
    print(textwrap.fill(printable(text), 100), file=sys.stderr)  # a notebook would break a word


def stops_a_launch(findings: Sequence[Finding]) -> bool:
    return any(finding.kind not in _SURVIVABLE for finding in findings)


def report_to_user(trace: Trace) -> None:
    show_output(trace.output)
    if stops_a_launch(trace.findings):
        raise KernelError("\n".join(map(str, trace.findings)), trace.findings)
    for finding in trace.findings:
        warn(str(finding))
