"""What the macros of a source may stand for, without running the preprocessor."""

import re
from collections import defaultdict
from collections.abc import Iterable

from warpbook.compiler.tokens import words

_DEFINITION = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+(?P<name>\w+)(?P<parameters>\([^)]*\))?(?P<body>(?:\\\n|.)*)",
    re.MULTILINE,
)
QUALIFIERS = {
    *("__global__", "__device__", "__host__", "__constant__", "__managed__", "__shared__"),
    *("__forceinline__", "__noinline__", "__inline__", "__inline", "inline", "static"),
    *("__restrict__", "__restrict", "__grid_constant__"),
}
ATTRIBUTES = {
    *("__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__", "alignas"),
    *("__attribute__", "__declspec"),
}


class Macros:
    """A macro with several definitions, under #if, stands for all of them."""

    def __init__(self, code: str) -> None:
        self._words: dict[str, set[str]] = defaultdict(set)
        self.with_arguments: set[str] = set()
        bodies = defaultdict(list)
        for match in _DEFINITION.finditer(code):
            self._words[match["name"]] |= words(match["body"]) - words(match["parameters"] or "")
            bodies[match["name"]].append(match["body"])
            if match["parameters"]:
                self.with_arguments.add(match["name"])
        self.decorations = QUALIFIERS | ATTRIBUTES
        """The words that only qualify a declaration, such as a macro for `__device__ inline`."""
        for name, its_bodies in bodies.items():
            if all(self._only_decorates(body) for body in its_bodies):
                self.decorations.add(name)

    def expand(self, names: Iterable[str]) -> set[str]:
        """The names, and every word that they may turn into."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._words.get(name, ())
        return found

    def _only_decorates(self, body: str) -> bool:
        outside_brackets = re.sub(r"(?<=\w)\s*\([^;{]*\)", " ", body)
        return set(outside_brackets.replace("\\", " ").split()) <= self.decorations
