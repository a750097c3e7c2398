"""The syntax tree of a solution, and edits to the learner's part of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from warpbook.course.puzzle import answer_spans


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    """In bytes of UTF-8, as the tree counts."""
    text: str


def replacing(node: Node, text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def edited(text: str, edits: Iterable[Edit], offset: int = 0) -> str:
    """The edits must not overlap. `offset` is where in its file the text begins."""
    data = text.encode()
    for edit in sorted(edits, key=lambda each: (each.start, each.end), reverse=True):
        data = data[: edit.start - offset] + edit.text.encode() + data[edit.end - offset :]
    return data.decode()


def learners_nodes(text: str) -> list[Node]:
    """Every node that lies between a pair of markers, each before its children."""
    spans = [(len(text[:a].encode()), len(text[:b].encode())) for a, b in answer_spans(text)]
    tree = Parser(Language(tree_sitter_cuda.language())).parse(text.encode())
    return [
        node
        for node in descendants(tree.root_node)
        if any(start <= node.start_byte and node.end_byte <= end for start, end in spans)
    ]


def descendants(node: Node) -> Iterator[Node]:
    """The node too."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    """The node first."""
    each: Node | None = node
    while each is not None:
        yield each
        each = each.parent


def code(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def part(node: Node, field: str) -> Node:
    """A child that the grammar requires."""
    child = node.child_by_field_name(field)
    assert child is not None, f"A {node.type} has no {field}."
    return child


def is_within(node: Node, parent_type: str, field: str) -> bool:
    """Such as, within the "update" of a "for_statement"."""
    return any(
        each.parent
        and each.parent.type == parent_type
        and each.parent.child_by_field_name(field) == each
        for each in ancestors(node)
    )
