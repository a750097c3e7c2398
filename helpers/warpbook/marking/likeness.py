"""When two answers are the same, comments and layout aside."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from warpbook.compiler.includes import PLAIN_INCLUDE, includes_in
from warpbook.compiler.tokens import tokens
from warpbook.course.puzzle import Puzzle, answer_spans

SHORT_ANSWER = 45
"""Tokens, or about three lines. Below that, people write the same without having copied."""


@dataclass(frozen=True)
class Likeness:
    keys: frozenset[str] = frozenset()
    """Answers that share a key are the same. A starter has none."""
    is_short: bool = True

    def matches(self, other: "Likeness") -> bool:
        return not self.keys.isdisjoint(other.keys)


def likeness(puzzle: Puzzle, text: str, headers: Sequence[str] = ()) -> Likeness:
    """By the whole file and by its marked parts, so a copy shows if either is left as it was."""
    starter, whole = puzzle.starter_text, _words([text, *headers])
    if not whole or puzzle.is_starter(text):
        return Likeness()
    keys, added = {_key("whole", whole)}, _added(whole, _words([starter]))
    parts, starters_parts = _words(_marked_parts(text)), _words(_marked_parts(starter))
    added_in_parts = _added(parts, starters_parts)
    if 2 * added_in_parts > added:  # or else the answer is mostly elsewhere
        keys.add(_key("parts", parts))
        added = added_in_parts
    return Likeness(frozenset(keys), is_short=added < SHORT_ANSWER)


def solution_likeness(puzzle: Puzzle) -> Likeness:
    return likeness(puzzle, puzzle.solution_text) if puzzle.has_solution else Likeness()


def adds_only_includes(puzzle: Puzzle, text: str) -> bool:
    if _included(text) <= _included(puzzle.starter_text):
        return False
    starter = PLAIN_INCLUDE.sub("", puzzle.starter_text)
    without_an_answer = (_words([starter]), _words(_unmarked_parts(starter)))
    rest = _words([PLAIN_INCLUDE.sub("", text)])
    return not rest or rest in without_an_answer


def keeps_the_given_code(puzzle: Puzzle, text: str) -> bool:
    """Whether all that stands outside the starter's markers is there, and nothing more."""
    return _words(_unmarked_parts(text)) == _words(_unmarked_parts(puzzle.starter_text))


def _included(text: str) -> set[str]:
    return {match[2] for match in includes_in(text)}


def _marked_parts(text: str) -> list[str]:
    return [text[start:end] for start, end in answer_spans(text)]


def _unmarked_parts(text: str) -> list[str]:
    edges = [0, *(edge for span in answer_spans(text) for edge in span), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _added(words: list[str], given: list[str]) -> int:
    return (Counter(words) - Counter(given)).total()


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in tokens(text)]


def _key(kind: str, words: list[str]) -> str:
    return hashlib.sha256(json.dumps([kind, words]).encode()).hexdigest()
