"""The gate itself, on a tiny course with a hole in it."""

import pytest

from teachers_course import warpbook, write
from warpbook.course.course import load_course
from warpbook.errors import ProblemError
from warpbook.proving.proofs import read_proof

CHAPTER = """\
import numpy as np

import warpbook as wb

problem = wb.Problem(
    "copy.cu",
    launch=lambda cu, out, x: cu.kernel("copy")((1,), (4,), (out, x, x.size)),
    reference=lambda x: x,
    inputs=lambda rng, n: {{"x": rng.standard_normal(n, np.float32)}},
    sizes={sizes},
    budget={{"busiest": 2}},
)
PUZZLES = [wb.Puzzle(problem, title="Copy", task="Copy x.", starter={starter!r})]
"""
ANSWER = "if (i < n) out[i] = x[i];"
SOLUTION = """\
extern "C" __global__ void copy(float* out, const float* x, int n) {{
  int i = threadIdx.x;
  // YOUR CODE STARTS HERE
  {answer}
  // YOUR CODE ENDS HERE
}}
"""
PROOF = "cuda_src/solutions/01_copy/proof.toml"
LISTING = f"""
[[copy.survivor]]
was = "{ANSWER}"
now = ["if (true) out[i] = x[i];", "if (i <= n) out[i] = x[i];"]
why = "There are as many threads as elements."
"""


@pytest.fixture
def course(tmp_path, monkeypatch):
    def make(sizes=(3, 4), answer=ANSWER, starter="// TODO", proof=""):
        write(
            tmp_path / "cuda_src/chapters/01_copy.py", CHAPTER.format(sizes=sizes, starter=starter)
        )
        write(tmp_path / "cuda_src/solutions/01_copy/copy.cu", SOLUTION.format(answer=answer))
        write(tmp_path / PROOF, proof)
        return load_course(tmp_path)

    monkeypatch.chdir(tmp_path)
    return make


def prove():
    return warpbook("prove", "--processes", 1)


def test_a_course_that_never_needs_the_guard_is_not_proven(course):
    course(sizes=[4])
    outcome = prove()
    assert outcome.code == 1
    assert "With a missing guard on line 4, it still passes" in outcome.text
    assert 'now = "if (true) out[i] = x[i];"' in outcome.text and "2 not listed" in outcome.text


def test_a_listing_outlasts_comments_and_layout(course):
    course(sizes=[4], answer="// Größe\n\nif (i<n)  // guard\n  out[i] = x[i];", proof=LISTING)
    outcome = prove()
    assert outcome.code == 0, outcome.text
    assert "2 listed as survivors" in outcome.text and "1 honest variation" in outcome.text
    assert "No wrong technique is under test for copy" in outcome.text


def test_a_listing_that_is_killed_or_gone_fails(course):
    course(proof=LISTING.replace("i <= n", "i != n"))
    outcome = prove()
    assert outcome.code == 1 and "not listed" not in outcome.text
    assert "but it fails" in outcome.text and "but the solution has no such mutant" in outcome.text


def test_each_kind_of_answer_is_held_to_its_verdict(course):
    proof = """
    [[copy.wrong_technique]]
    about = "wrong, and not just slow"
    answer = "out[0] = 0;"
    [[copy.variation]]
    about = "slow"
    answer = "if (i == 0) for (; i < n; ++i) out[i] = x[i];"
    """
    course(answer=f"int unused;\n{ANSWER}", starter=ANSWER, proof=proof)
    outcome = prove()
    assert outcome.code == 1
    assert "The solution passes with a warning" in outcome.text
    assert "The starter should fail, and it passes" in outcome.text
    assert 'just slow" should be right and over budget, and it fails' in outcome.text
    assert 'The variation "slow" should pass, and it is over budget' in outcome.text


def test_a_solution_that_fails_kills_no_mutant(course):
    course(answer="out[i] = x[i];")
    outcome = prove()
    assert outcome.code == 1
    assert "The solution should pass, and it fails" in outcome.text and "killed" not in outcome.text


@pytest.mark.parametrize(
    ("proof", "message"),
    [
        ("[[copy", "not valid TOML"),
        ("[[cpy.survivor]]", "has `cpy`"),
        ("[copy.survivor]", "double brackets"),
        (LISTING.replace("There are as many threads as elements.", ""), "needs a text for `why`"),
        ('[[copy.variation]]\nabout = "same"', "is the solution itself"),
        ('[[copy.variation]]\nabout = "old"\nreplace."j" = "k"', "cannot replace 'j'"),
    ],
)
def test_a_bad_proof_file_is_explained(course, proof, message):
    made = course(proof=proof)
    with pytest.raises(ProblemError, match=message):
        read_proof(made, made.find("copy"))
