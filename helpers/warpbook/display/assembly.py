"""PTX and SASS beside the source lines."""

import re
from pathlib import Path

from warpbook.compiler.assembly import ptx_by_line, sass_by_line
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.course.puzzle import Puzzle
from warpbook.display.document import Document, Part, Table, Text
from warpbook.gpu import probe

_MEMORY = re.compile(r"\b((ld|st|atom|red)\.(?!param)|(LD|ST|ATOM)[GSL]\b|REDG?\.)")


def listing(puzzle: Puzzle, path: Path, memory_only: bool) -> Document:
    status = probe.status()
    arch = max(status.driver.arch, puzzle.arch) if status.usable and status.driver else 90
    (built,) = build(read_source(path), puzzle.kernels, Target(arch))
    source = ["(set-up)", *built.source.text.split("\n")]
    parts: list[Part] = []
    for kernel in puzzle.kernels:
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
            Table(("line", "source", "PTX", "SASS"), rows, is_code=True),
        ]
    return Document(f"{puzzle.name}, compiled for sm_{arch}", parts)
