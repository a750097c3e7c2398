import pytest

from our_course import COURSE, PUZZLES
from warpbook.proving.mistakes import RULES
from warpbook.proving.mutants import mutants_of
from warpbook.proving.proofs import read_proof
from warpbook.proving.rewrites import rewritten
from warpbook.proving.verdicts import Outcome, verdict_on, verdict_on_mutant


def kernel(answer):
    return f"__global__ void f(float* x, int n) {{\nx[0] = 1;\n// YOUR CODE STARTS HERE\n{answer}\n// YOUR CODE ENDS HERE\n}}\n"


@pytest.mark.parametrize(
    ("answer", "mutated"),
    [
        ("for (int i = 0; i < n; ++i) { g(i); }", "if (int i = 0; i < n)"),
        ("for (int i = 0; i < n; ++i) { g(i); }", "for (short i = 0; i < n; ++i)"),
        ("for (float v : pack) g(v);", "for (float v : pack) { g(v); break; }"),
        ("if (n >= 4) return;", "if (false) return;"),
        ("__syncthreads();", ";"),
        ("__threadfence();", "__threadfence_block();"),
        ("atomicAdd(x + 1, 2);", "(*(x + 1) += 2);"),
        ("float top = -INFINITY;", "float top = 0.0f;"),
        ("g(blockDim.x);", "g(256);"),
        ("x[n] = expf(x[n] - top);", "x[n] = expf(x[n]);"),
    ],
)
def test_a_mistake_is_made_in_the_learners_part_only(answer, mutated):
    mutants = mutants_of(kernel(answer))
    assert mutated in [mutant.change.now for mutant in mutants]
    assert {mutant.line for mutant in mutants} == {4}
    assert all("x[0] = 1;" in mutant.text for mutant in mutants)


def test_statements_that_read_the_same_are_told_apart():
    mutants = mutants_of(kernel("__threadfence();\ng();\n__threadfence();"))
    assert len({mutant.change.key for mutant in mutants}) == len(mutants) == 5


def test_our_listings_name_real_mutants_and_every_rule_is_in_use():
    mistakes = set()
    for puzzle in PUZZLES.values():
        mutants = mutants_of(puzzle.solution_text)
        listed = {change.key for change in read_proof(COURSE, puzzle).survivors}
        assert mutants and listed <= {mutant.change.key for mutant in mutants}, puzzle.name
        mistakes |= {mutant.mistake for mutant in mutants}
    assert mistakes == RULES.keys()


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [("10.0f", "ten", Outcome.NO_BUILD), ("10.0f", "(5.0f + 5.0f)", Outcome.SAME_CODE)],
)
def test_some_mutants_are_neither_killed_nor_survivors(old, new, outcome):
    puzzle = PUZZLES["add_10"]
    text = puzzle.solution_text.replace(old, new)
    assert verdict_on_mutant(puzzle.problem, text, [0]).outcome is outcome


@pytest.mark.parametrize("name", ["add_10_2d", "sum_eight", "sum_strided"])
def test_a_rewritten_solution_differs_and_passes(name):
    puzzle = PUZZLES[name]
    text = rewritten(puzzle.solution_text)
    assert text != puzzle.solution_text
    assert verdict_on(puzzle.problem, text, [0]).outcome is Outcome.PASSES
