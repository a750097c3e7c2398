"""For each puzzle: a right answer by another technique fails, and an honest variation passes.

The answers are in cuda_src/solutions/*/proof.toml.
"""

import pytest

import warpbook as wb
from our_course import COURSE, PUZZLES
from warpbook.proving.claims import Claim, Role
from warpbook.proving.proofs import read_proof


@pytest.mark.parametrize("puzzle", PUZZLES.values(), ids=PUZZLES)
def test_the_wrong_technique_is_over_budget(puzzle):
    written = [each.text for each in read_proof(COURSE, puzzle).wrong_techniques]
    for text in written or [puzzle.starter_text]:
        claim = Claim(puzzle, Role.WRONG_TECHNIQUE, text)
        assert claim.fault(claim.verdict()) == ""


@pytest.mark.parametrize("puzzle", PUZZLES.values(), ids=PUZZLES)
def test_another_honest_answer_passes(puzzle):
    variations = read_proof(COURSE, puzzle).variations
    assert variations
    for variation in variations:
        claim = Claim(puzzle, Role.VARIATION, variation.text, variation.about)
        assert claim.fault(claim.verdict()) == ""


def test_host_code_is_held_to_the_budget(answer):
    def streamed(cu, out, x):
        if x.shape[1] <= 64:
            return cu.kernel("held_rows<4>")(-(-len(x) // 64), 256, (out, x, *x.shape))
        return cu.kernel("streamed_rows")(len(x), 32, (out, x, x.shape[1]))

    answer("softmax_by_shape")
    report = wb.check("softmax_by_shape", launch=streamed)
    assert (report.findings[0].kind, report.case) == ("budget", "8 x 512 elements")
    assert report.costs[0].used == 2 * 4 * 8 * 512
