"""The solution in other words: an honest variation that nobody has to write."""

from collections.abc import Iterator

from tree_sitter import Node

from warpbook.proving.syntax import Edit, code, edited, is_within, learners_nodes, part, replacing


def rewritten(solution: str) -> str:
    """It does the same arithmetic and the same accesses, in the same order."""
    nodes = (node for node in learners_nodes(solution) if not node.has_error)
    return edited(solution, [edit for node in nodes for edit in _rewrites(node)])


def _rewrites(node: Node) -> Iterator[Edit]:
    if is_within(node, "for_statement", "condition"):
        return  # it is moved as it stands
    if node.type == "if_statement" and not node.child_by_field_name("alternative"):
        clause = part(node, "condition")
        if [child.type.endswith("_expression") for child in clause.named_children] == [True]:
            yield Edit(clause.start_byte, clause.start_byte + 1, "(!(")
            yield Edit(clause.end_byte - 1, clause.end_byte, ")) {} else")
    elif node.type == "for_statement" and (condition := node.child_by_field_name("condition")):
        body = part(node, "body")
        if body.type == "compound_statement" and condition.type == "binary_expression":
            yield replacing(condition, "")
            yield replacing(body.children[0], f"{{ if (!({code(condition)})) break; {{")
            yield replacing(body.children[-1], "} }")
    elif node.type == "update_expression" and code(part(node, "operator")) == "++":
        counter, loop = part(node, "argument"), node.parent
        if counter.type == "identifier" and loop and loop.child_by_field_name("update") == node:
            yield replacing(node, f"{code(counter)} += 1")
