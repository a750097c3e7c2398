"""PTX and SASS below the source lines."""

import re

from warpbook.checking.kernel_names import compile_problem
from warpbook.compiler.assembly import ptx_by_line, sass_by_line
from warpbook.compiler.build import Target
from warpbook.display.document import Document, Listing, Part, Text
from warpbook.gpu import probe
from warpbook.problem.problem import Problem

_MEMORY = re.compile(r"\b((ld|st|atom|red)\.(?!param)|(LD|ST|ATOM)[GSL]\b|REDG?\.)")


def listing(problem: Problem, memory_only: bool) -> Document:
    status = probe.status()
    arch = max(status.driver.arch, problem.arch) if status.usable and status.driver else 90
    (built,) = compile_problem(problem, problem.read(), Target(arch))
    source = ["(set-up)", *built.source.text.split("\n")]
    parts: list[Part] = []
    for kernel in built.signatures:
        listings, rows = (ptx_by_line(built, kernel), sass_by_line(built, kernel)), []
        for line in sorted(listings[0].keys() | listings[1].keys()):
            cells = [
                "\n".join(i for i in each[line] if not memory_only or _MEMORY.search(i))
                for each in listings
            ]
            if any(cells):
                text = source[line].strip() if line < len(source) else ""
                rows.append((str(line or ""), text, *cells))
        parts += [
            Text(f"`{built.signatures[kernel]}`"),
            Listing(("PTX", "SASS"), rows),
        ]
    return Document(f"{problem.name}, compiled for sm_{arch}", parts)
