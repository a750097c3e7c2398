"""A check's report, in a learner's words."""

from warpbook.checking.report import Report, Status
from warpbook.display.document import Code, Document, FileLink, Fold, Part, Table, Text
from warpbook.findings import Finding, Kind
from warpbook.words import listed, plural
from warpbook.workspace.checks import Verdict

_SHOWN_LINES = 40
_HEADLINES = {
    Status.PASSED: ("✓ {} passes", "good"),
    Status.NOT_YET: ("○ {}: not yet. This is still the starter.", "calm"),
    Status.FAILED: ("✗ {} does not pass yet", "bad"),
    Status.NOT_CHECKED: ("? {} could not be checked here", "calm"),
}
_KINDS = {
    Kind.COMPILE: "It does not compile",
    Kind.FILE: "The file cannot be read",
    Kind.LAUNCH: "It cannot be launched",
    Kind.WRONG_ANSWER: "Wrong answer",
    Kind.BUDGET: "Over budget",
    Kind.OUT_OF_BOUNDS: "Out of bounds",
    Kind.MISALIGNED: "Misaligned access",
    Kind.RACE: "A race",
    Kind.UNINITIALIZED: "An unset value",
    Kind.BARRIER: "A misused barrier",
    Kind.WARP_MASK: "A wrong warp mask",
    Kind.ASSERT: "A failed assert",
    Kind.ENDLESS: "It does not end",
    Kind.UNSUPPORTED: "Beyond the simulator",
    Kind.CRASH: "A crash",
}


def describe(report: Verdict) -> Document:
    headline, tone = _HEADLINES[report.status]
    parts: list[Part] = []
    if report.step_done and report.status == Status.FAILED:
        headline, tone = "◐ {}: step 1 is done", "calm"
        parts.append(Text(f"It is right {report.step_done}. What is left:"))
    if report.findings:
        first, *others = report.findings
        parts += _finding(first, report, report.case)
        if not report.is_explained and not report.is_starter:
            parts.append(Text(_where_to_look(report)))
        if others:
            parts.append(
                Fold(f"{len(others)} more", [p for f in others for p in _finding(f, report)])
            )
    else:
        parts.append(Text(_what_ran(report)))
    parts += [Text(f"Warning: {warning.message}") for warning in report.warnings]
    if report.costs:
        rows = [
            (c.label, f"{c.used:,}", f"{c.most:,}", "over" if c.used > c.most else "")
            for c in report.costs
        ]
        parts.append(Table(("cost", "used", "budget", ""), rows))
    if report.output:
        parts += _printed(report.output)
    parts += [Text(note) for note in report.notes]
    if report.passed and report.puzzle and report.puzzle.explanation:
        parts.append(Fold("Why it works", [Text(report.puzzle.explanation)]))
    parts.append(FileLink("Checked ", report.path))
    return Document(headline.format(report.name), parts, tone)


def _printed(output: str) -> list[Part]:
    lines = output.splitlines()
    parts: list[Part] = [Text("The kernel printed:"), Code("\n".join(lines[:_SHOWN_LINES]))]
    if rest := lines[_SHOWN_LINES:]:
        summary = plural(len(rest), "more line")
        parts.append(Fold(summary, [Code("\n".join(rest))], in_terminal=False))
        parts.append(Text(f"`.output` has all {len(lines):,} lines.", "dim"))
    return parts


def _what_ran(report: Report) -> str:
    places = {"in the simulator": report.simulated_cases, f"on the {report.card}": report.gpu_cases}
    ran = [f"{plural(cases, 'case')} {place}" for place, cases in places.items() if cases]
    return f"Right on {listed(ran)}."


def _where_to_look(report: Verdict) -> str:
    if report.puzzle is None:
        return "`wb.draw(problem)` shows what each thread did."
    advice = f'`wb.draw("{report.name}")` shows what your threads did'
    advice += f', and `wb.hint("{report.name}")` gives a hint.' if report.puzzle.hints else "."
    parts = [each for each in report.lines_in_doubt if each]
    if not parts or report.findings[0].kind != Kind.WRONG_ANSWER:
        return advice
    lines = [f"line {p[0]}" if len(p) == 1 else f"lines {p[0]} to {p[-1]}" for p in parts]
    return f"All but {listed(lines)} is as it was handed out, so look there. {advice}"


def in_words(finding: Finding, file_name: str = "") -> str:
    names_its_line = finding.kind == Kind.COMPILE and finding.message.startswith(f"{file_name}:")
    return f"{_KINDS[finding.kind]}{'' if names_its_line else finding.where}. {finding.message}"


def _finding(finding: Finding, report: Report, case: str = "") -> list[Part]:
    parts: list[Part] = [Text(in_words(finding, report.path.name))]
    if finding.lines and report.source:
        parts.append(Code(report.source.text, "cuda", numbered=True, only=finding.lines))
    if case:
        parts.append(Text(f"The case: {case}.", "dim"))
    return parts


class ShownReport(Verdict):
    def __str__(self) -> str:
        return str(describe(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return describe(self).html()
