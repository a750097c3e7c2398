"""A solution with one mistake in it, under a name that outlasts edits to the rest of the file."""

from collections import Counter
from dataclasses import dataclass

from tree_sitter import Node

from warpbook.compiler.tokens import bare_code, tokens
from warpbook.proving.mistakes import RULES
from warpbook.proving.syntax import Edit, ancestors, code, edited, learners_nodes

_STATEMENTS = ("_statement", "declaration", "_definition", "_specifier", "for_range_loop")
_BODIES = ("compound_statement", "field_declaration_list")


@dataclass(frozen=True)
class Change:
    was: str
    """The statement, up to its body where that is in braces."""
    now: str
    occurrence: int = 1
    """Tells apart statements that read the same."""

    @property
    def key(self) -> tuple[object, ...]:
        """The same whatever the comments and the layout."""
        return tuple(tokens(self.was)), tuple(tokens(self.now)), self.occurrence


@dataclass(frozen=True)
class Mutant:
    mistake: str
    line: int
    change: Change
    text: str
    """The whole file."""


def mutants_of(solution: str) -> list[Mutant]:
    mutants, texts = [], {solution}
    seen: Counter[tuple[str, str]] = Counter()
    for node in learners_nodes(solution):
        for mistake, rule in RULES.items():
            for edit in () if node.has_error else rule(node):
                text = edited(solution, [edit])
                if text not in texts:
                    texts.add(text)
                    was, now = _before_and_after(node, edit)
                    seen[was, now] += 1
                    change = Change(was, now, seen[was, now])
                    mutants.append(Mutant(mistake, node.start_point.row + 1, change, text))
    return mutants


def _before_and_after(node: Node, edit: Edit) -> tuple[str, str]:
    statement = next((each for each in ancestors(node) if _is_statement(each)), node)
    bodies = (each for each in statement.children if each.type in _BODIES)
    end = next((b.start_byte for b in bodies if b.start_byte >= edit.end), statement.end_byte)
    was = code(statement).encode()[: end - statement.start_byte].decode()
    now = edited(was, [edit], statement.start_byte)
    return _on_one_line(was), _on_one_line(now)


def _is_statement(node: Node) -> bool:
    """The start of a for loop belongs to the loop."""
    starts_a_loop = node.parent and node.parent.child_by_field_name("initializer") == node
    is_a_part = starts_a_loop or node.type == "parameter_declaration"
    return node.type.endswith(_STATEMENTS) and not is_a_part


def _on_one_line(text: str) -> str:
    return " ".join(bare_code(text).split())
