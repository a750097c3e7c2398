"""A check's report, in a learner's words."""

from warpbook.checking.report import Report
from warpbook.course.catalog import PUZZLES
from warpbook.display.document import Code, Document, FileLink, Fold, Part, Table, Text
from warpbook.findings import Finding

_HEADLINES = {
    "passed": ("✓ {} passes", "good"),
    "not yet": ("○ {}: not yet. This is still the starter.", "calm"),
    "failed": ("✗ {} does not pass yet", "bad"),
    "not checked": ("? {} could not be checked here", "calm"),
}
_KINDS = {
    "compile": "It does not compile",
    "file": "The file cannot be read",
    "launch": "It cannot be launched",
    "wrong-answer": "Wrong answer",
    "budget": "Over budget",
    "out-of-bounds": "Out of bounds",
    "misaligned": "Misaligned access",
    "race": "A race",
    "uninitialized": "An unset value",
    "barrier": "A misused barrier",
    "warp-mask": "A wrong warp mask",
    "assert": "A failed assert",
    "endless": "It does not end",
    "unsupported": "Beyond the simulator",
    "crash": "A crash",
}


def describe(report: Report) -> Document:
    headline, tone = _HEADLINES[report.status]
    parts: list[Part] = []
    if report.findings:
        first, *others = report.findings
        parts += _finding(first, report, report.case)
        if others:
            parts.append(
                Fold(f"{len(others)} more", [p for f in others for p in _finding(f, report)])
            )
    else:
        parts.append(Text(_what_ran(report)))
    if report.costs:
        rows = [
            (c.label, f"{c.used:,}", f"{c.most:,}", "over" * (c.used > c.most))
            for c in report.costs
        ]
        parts.append(Table(("cost", "used", "budget", ""), rows))
    if report.output:
        parts += [Text("The kernel printed:"), Code(report.output)]
    parts += [Text(f"Warning: {warning.message}") for warning in report.warnings]
    parts += [Text(note) for note in report.notes]
    if report.passed:
        parts.append(Fold("Why it works", [Text(PUZZLES[report.name].explanation)]))
    parts.append(FileLink("Checked ", report.path))
    return Document(headline.format(report.name), parts, tone)


def _what_ran(report: Report) -> str:
    ran = [f"{report.simulated_cases} cases in the simulator"] if report.simulated_cases else []
    ran += [f"{report.gpu_cases} on the {report.card}"] if report.gpu_cases else []
    return f"Right on {' and '.join(ran)}."


def in_words(finding: Finding, file_name: str = "") -> str:
    names_its_line = finding.kind == "compile" and finding.message.startswith(f"{file_name}:")
    return f"{_KINDS[finding.kind]}{'' if names_its_line else finding.where}. {finding.message}"


def _finding(finding: Finding, report: Report, case: str = "") -> list[Part]:
    parts: list[Part] = [Text(in_words(finding, report.path.name))]
    if finding.lines:
        parts.append(Code(report.text, "cuda", numbered=True, only=finding.lines))
    if case:
        parts.append(Text(f"The case: {case}.", "dim"))
    return parts


class ShownReport(Report):
    def __str__(self) -> str:
        return str(describe(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return describe(self).html()
