"""The mistakes that people make in kernels, each as a rule from a node to its wrong versions."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from warpbook.proving.syntax import Edit, ancestors, code, descendants, is_within, part, replacing

Rule = Callable[[Node], Iterator[Edit]]

NARROW_INTEGER = "a narrow integer"

_BOUNDS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {
    "+": ["-"],
    "-": ["+"],
    "%": ["/"],
    "<<": [">>"],
    ">>": ["<<"],
    "&": ["|"],
    "|": ["&"],
    "^": ["|"],
    "&&": ["||"],
    "||": ["&&"],
    "==": ["!=", "<=", ">="],
    "!=": ["=="],
    "+=": ["="],
    "-=": ["+="],
    "*=": ["="],
    "/=": ["*="],
    "&=": ["=", "|="],
    "|=": ["=", "&="],
}
_FUNCTIONS = {
    "fmaxf": "fminf",
    "fminf": "fmaxf",
    "fmax": "fmin",
    "fmin": "fmax",
    "max": "min",
    "min": "max",
    "expf": "exp2f",
    "__expf": "exp2f",
    "exp": "exp2",
    "logf": "log2f",
    "isnan": "isinf",
    "Sum": "Max",
    "Max": "Sum",
    "atomicAnd": "atomicOr",
    "atomicInc": "atomicAdd",
    "__shfl_xor_sync": "__shfl_down_sync",
    "__shfl_down_sync": "__shfl_up_sync",
    "__shfl_up_sync": "__shfl_down_sync",
}
_NARROWER_SCOPES = {
    "__syncthreads": ["__syncwarp", "__threadfence"],
    "__syncwarp": ["__threadfence_block"],
    "__threadfence": ["__threadfence_block"],
    "block_reduce": ["warp_reduce"],
}
_IDENTITIES = {
    "-INFINITY": ["0.0f", "-1e30f"],
    "INFINITY": ["0.0f", "1e30f"],
    "-FLT_MAX": ["0.0f", "-1e30f", "-INFINITY"],
    "FLT_MAX": ["0.0f", "1e30f"],
    "true": ["false"],
    "false": ["true"],
}
_FIXED_SIZES = {
    "blockDim.x": ["32", "256"],
    "blockDim.y": ["8", "blockDim.x"],
    "gridDim.x": ["1", "min(gridDim.x, 32)"],
    "gridDim.y": ["1", "gridDim.x"],
    "blockIdx.x": ["0"],
    "blockIdx.y": ["0"],
    "threadIdx.y": ["threadIdx.x"],
}
_INTEGER_TYPE = re.compile(r"int|unsigned( int)?|long( long)?|size_t|u?int(32|64)_t")
_INTEGER = re.compile(r"(0|[1-9]\d*)[uUlL]*")
_FRACTION = re.compile(r"(\d+\.\d*)f?")
_PLACE_IN_BLOCK = {"threadIdx", "blockDim", "thread_rank", "size"}


def _operator(node: Node) -> str:
    is_binary = node.type in ("binary_expression", "assignment_expression")
    return code(part(node, "operator")) if is_binary else ""


def _called(node: Node) -> str:
    return code(part(node, "function")) if node.type == "call_expression" else ""


def _bounds(node: Node) -> Iterator[Edit]:
    operator = _operator(node)
    if operator in _BOUNDS:
        yield replacing(part(node, "operator"), _BOUNDS[operator])
    if operator == "<":
        yield replacing(part(node, "right"), f"{code(part(node, 'right'))} - 1")


def _guards(node: Node) -> Iterator[Edit]:
    if node.type == "if_statement":
        is_exit = part(node, "consequence").type in ("return_statement", "continue_statement")
        yield replacing(part(node, "condition"), "(false)" if is_exit else "(true)")
    elif node.type == "conditional_expression":
        yield replacing(part(node, "condition"), "true")
        yield replacing(part(node, "condition"), "false")
    elif _operator(node) in ("&&", "||"):
        yield replacing(node, code(part(node, "left")))
        yield replacing(node, code(part(node, "right")))
    elif _called(node) in ("min", "max"):
        for argument in part(node, "arguments").named_children:
            yield replacing(node, f"({code(argument)})")


def _scopes(node: Node) -> Iterator[Edit]:
    """Barriers, fences and atomics that reach less far."""
    name = _called(node)
    for narrower in _NARROWER_SCOPES.get(name, ()):
        yield replacing(part(node, "function"), narrower)
    if name.endswith((".sync", "::sync")):
        yield replacing(node, "__syncthreads()")
        yield replacing(node, "__syncwarp()")
    if re.fullmatch(r"atomic[A-Za-z]+", name):
        yield replacing(part(node, "function"), f"{name}_block")
    if plain := {"atomicAdd": "+=", "atomicAnd": "&=", "atomicOr": "|="}.get(name):
        address, *values = map(code, part(node, "arguments").named_children)
        yield replacing(node, f"(*({address}) {plain} {' '.join(values)})")
    if name.startswith("__shfl") and name.endswith("_sync"):
        for mask in part(node, "arguments").named_children[:1]:
            yield replacing(mask, "0xffffu")


def _identities(node: Node) -> Iterator[Edit]:
    is_negated = node.parent is not None and node.parent.type == "unary_expression"
    if not is_negated:
        yield from (replacing(node, other) for other in _IDENTITIES.get(code(node), ()))
    if re.search(r"\b(identity|lowest)\b", _called(node)):
        yield replacing(node, f"decltype({code(node)}){{}}")


def _constants(node: Node) -> Iterator[Edit]:
    if node.type != "number_literal":
        return
    if fraction := _FRACTION.fullmatch(code(node)):
        yield replacing(node, f"{float(fraction[1]) + 2**-10}f")
    elif whole := _INTEGER.fullmatch(code(node)):
        value = int(whole[1])
        yield replacing(node, str({0: 1, 1: 2, 2: 4}.get(value, value // 2)))


def _operators(node: Node) -> Iterator[Edit]:
    # With a wrong step most loops never end, which is slow to show and no test of the cases.
    is_step = node.type == "assignment_expression" and is_within(node, "for_statement", "update")
    for other in () if is_step else _OPERATORS.get(_operator(node), ()):
        yield replacing(part(node, "operator"), other)
    if function := _FUNCTIONS.get(_called(node)):
        yield replacing(part(node, "function"), function)


def _terms(node: Node) -> Iterator[Edit]:
    if _operator(node) in ("+", "-", "*", "/", "%"):
        yield replacing(node, code(part(node, "left")))
    if _operator(node) in ("+", "*"):
        yield replacing(node, code(part(node, "right")))


def _sizes(node: Node) -> Iterator[Edit]:
    if node.type == "field_expression":
        yield from (replacing(node, size) for size in _FIXED_SIZES.get(code(node), ()))
    elif _called(node).endswith((".size", ".num_threads", ".meta_group_size")):
        yield replacing(node, "32")
    elif _operator(node) == "<" and is_within(node, "for_statement", "condition"):
        limit = part(node, "right")
        if _names(limit) & _following_from(_lengths(node), node):
            yield replacing(limit, f"min(int({code(limit)}), 1024)")
    elif node.type == "identifier" and not is_within(node, "function_declarator", "parameters"):
        lengths = _lengths(node)
        if len(lengths) == 2 and code(node) in lengths:  # such as rows and cols
            yield replacing(node, (lengths - {code(node)}).pop())


def _loops(node: Node) -> Iterator[Edit]:
    if node.type == "for_statement" and node.child_by_field_name("condition"):
        start = code(node.child_by_field_name("initializer")).removesuffix(";")
        header = f"if ({start}; {code(part(node, 'condition'))}) "
        yield Edit(node.start_byte, part(node, "body").start_byte, header)
    elif node.type == "while_statement":
        yield replacing(node.children[0], "if")
    elif node.type == "for_range_loop":
        yield replacing(part(node, "body"), f"{{ {code(part(node, 'body'))} break; }}")


def _float_types(node: Node) -> Iterator[Edit]:
    if node.type in ("declaration", "field_declaration"):
        kind = part(node, "type")
        if narrower := {"float": "int", "double": "float"}.get(code(kind)):
            yield replacing(kind, narrower)


def _integer_types(node: Node) -> Iterator[Edit]:
    """Only for a variable that may outgrow the narrower type."""
    if node.type == "declaration" and _INTEGER_TYPE.fullmatch(code(kind := part(node, "type"))):
        used = set().union(*(names for _, names in _definitions(node)))
        if used & _following_from({"blockIdx", "gridDim", *_lengths(node)}, node):
            # A loop's counter that wraps to 0 never ends. One that goes negative fails at once.
            is_counter = is_within(node, "for_statement", "initializer")
            yield replacing(kind, "short" if is_counter else "unsigned short")
        elif used & _following_from(_PLACE_IN_BLOCK, node):
            yield replacing(kind, "unsigned char")


def _statements(node: Node) -> Iterator[Edit]:
    if node.type == "expression_statement" and node.named_children:
        yield replacing(node, ";")
    elif node.type == "init_declarator" and _FRACTION.fullmatch(code(part(node, "value"))):
        yield replacing(node, code(part(node, "declarator")))


def _function_of(node: Node) -> Node:
    return next((each for each in ancestors(node) if each.type == "function_definition"), node)


def _names(node: Node | None) -> set[str]:
    nodes = descendants(node) if node else ()
    return {code(each) for each in nodes if each.type in ("identifier", "field_identifier")}


def _lengths(node: Node) -> set[str]:
    """The integer parameters of the kernel that the node is in."""
    function = _function_of(node)
    if not any(child.type == "__global__" for child in function.children):
        return set()
    return {
        code(each.child_by_field_name("declarator"))
        for each in descendants(part(function, "declarator"))
        if each.type == "parameter_declaration"
        and _INTEGER_TYPE.fullmatch(code(part(each, "type")))
        and [child.type for child in each.children_by_field_name("declarator")] == ["identifier"]
    }


def _definitions(node: Node) -> Iterator[tuple[str, set[str]]]:
    """Each variable declared within the node, and the names that decide how large it gets."""
    for each in descendants(node):
        if each.type == "init_declarator" and each.parent and each.parent.parent:
            names, around = _names(part(each, "value")), each.parent.parent
            if around.type == "for_statement":
                names |= _names(around.child_by_field_name("condition"))
            yield code(part(each, "declarator")), names


def _following_from(sources: set[str], node: Node) -> set[str]:
    """Those names, and the variables of the node's function that are worked out from them."""
    reached = set(sources)
    for variable, names in _definitions(_function_of(node)):
        if names & reached:
            reached.add(variable)
    return reached


RULES: dict[str, Rule] = {
    "a bound that is off by one": _bounds,
    "a missing guard": _guards,
    "a scope that is too narrow": _scopes,
    "a wrong identity": _identities,
    "a wrong constant": _constants,
    "a wrong operator": _operators,
    "a missing term": _terms,
    "a hard-coded or wrong size": _sizes,
    "a loop cut to one trip": _loops,
    "a type that loses digits": _float_types,
    NARROW_INTEGER: _integer_types,
    "a missing statement or starting value": _statements,
}
