"""A whole program as parts, any of which can be blanked with no line changing its number."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from warpbook.compiler.macros import Macros
from warpbook.compiler.outline import OPERATOR, Declaration, Form, outline, without_directives
from warpbook.compiler.tokens import DIRECTIVE, bare_code, blank, line_at, uncommented, words

_ON_DEVICE = {"__global__", "__device__", "__constant__", "__managed__", "__shared__"}


@dataclass(frozen=True, eq=False)
class Part:
    file: str
    start: int
    end: int
    lines: range
    form: Form
    names: frozenset[str]
    uses: frozenset[str]
    """Every word in it and in its macros, but for those in its methods."""
    qualifiers: frozenset[str]
    """The words in front of its body or its value."""
    is_method: bool

    @property
    def is_on_device(self) -> bool:
        return bool(self.qualifiers & _ON_DEVICE)

    @property
    def is_unmarked_function(self) -> bool:
        """nvcc takes it for the host's."""
        return self.form == Form.FUNCTION and not (
            self.is_on_device or "constexpr" in self.qualifiers
        )

    @property
    def is_constant(self) -> bool:
        return bool(self.qualifiers & {"const", "constexpr"})


class Program:
    def __init__(self, texts: Mapping[str, str], other_macros: str) -> None:
        self._texts = texts
        self._codes = {file: bare_code(text) for file, text in texts.items()}
        self._macros = Macros("\n".join([other_macros, *self._codes.values()]))
        self.parts = [part for file in texts for part in self._parts(file)]
        self._by_name = defaultdict(list)
        for part in self.parts:
            for name in part.names:
                self._by_name[name].append(part)

    def holding(self, name: str) -> list[Part]:
        """The parts that declare a function, or else those that might."""
        declaring = [part for part in self._by_name[name] if part.form == Form.FUNCTION]
        kernels = [part for part in declaring if "__global__" in part.qualifiers]
        return kernels or [
            part for part in self.parts if name in part.uses and "__global__" in part.uses
        ]

    def reached_from(
        self, roots: Iterable[Part], through: Callable[[Part], bool] = lambda part: True
    ) -> set[Part]:
        """Goes by names alone, so it may reach too much. An operator's use has no name."""
        reached, seen, waiting = set(), {OPERATOR}, list(roots)
        while waiting:
            if (part := waiting.pop()) not in reached and through(part):
                reached.add(part)
                waiting += [each for name in part.uses - seen for each in self._by_name[name]]
                seen |= part.uses
        return reached

    def texts_without(self, parts: Iterable[Part]) -> dict[str, str]:
        """Directives stay, since an #if may end in another part. A #pragma goes with its loop."""
        letters = {file: list(text) for file, text in self._texts.items()}
        for part in parts:
            code = self._codes[part.file]
            letters[part.file][part.start : part.end] = blank(code[part.start : part.end])
            for match in DIRECTIVE.finditer(code, part.start, part.end):
                if match["word"] not in ("pragma", "include"):
                    # A comment that starts in the directive may run on past it.
                    text = uncommented(self._texts[part.file][match.start() : match.end()])
                    letters[part.file][match.start() : match.end()] = text
        return {file: "".join(each) for file, each in letters.items()}

    def _parts(self, file: str) -> Iterator[Part]:
        code = without_directives(self._codes[file])
        for declaration in outline(code, self._macros):
            yield self._part(file, code, declaration, is_method=False)
            for method in declaration.methods:
                yield self._part(file, code, method, is_method=True)

    def _part(self, file: str, code: str, declaration: Declaration, *, is_method: bool) -> Part:
        start, end = declaration.start, declaration.end
        edges = [start, *(edge for m in declaration.methods for edge in (m.start, m.end)), end]
        own = " ".join(self._codes[file][a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        front = re.split("=" if declaration.form == Form.VARIABLE else "{", code[start:end])[0]
        first_line = line_at(code, start)
        return Part(
            file=file,
            start=start,
            end=end,
            lines=range(first_line, first_line + code.count("\n", start, end) + 1),
            form=declaration.form,
            names=declaration.names,
            uses=frozenset(self._macros.expand(words(own))),
            qualifiers=frozenset(self._macros.expand(words(front))),
            is_method=is_method,
        )
