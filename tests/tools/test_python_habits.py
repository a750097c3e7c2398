"""Each Python habit in a kernel gets its C form, whether it compiles or not."""

import pytest

import warpbook as wb
from our_course import COURSE
from warpbook.compiler.habits import misleading
from warpbook.compiler.source import read_source

INDEX = "int i = threadIdx.x;\n"
STORE = "if (i < n) out[i] = x[i] + 10;"

REFUSED = {
    "i = threadIdx.x;\n" + STORE: "`int i =`",
    INDEX + "# the guard\n" + STORE: "starts with `//`",
    INDEX + STORE + "  # the guard": "starts with `//`",
    "for i in range(4):\n  out[i] = x[i] + 10;": "for (int i = 0; i < n; ++i)",
    INDEX + "if (i < n):\n  out[i] = x[i] + 10;": "with no colon",
    INDEX + "if i < n:\n  out[i] = x[i] + 10;": "with no colon",
    INDEX + "if (i >= n) {}\nelif (i < n) { out[i] = 1; }": "else if",
    INDEX + "int quarter = n // 4;\n" + STORE: "`n / 4`",
    INDEX + "if (i < n // 1) out[i] = x[i] + 10;": "`n / 4`",
    INDEX + "if (i < len(x)) out[i] = x[i] + 10;": "does not know its length",
    INDEX + "if (i < x.size) out[i] = x[i] + 10;": "does not know its length",
    INDEX + "print(i);": "printf(",
    INDEX + "printf('here');": "double quotes",
    INDEX + "return x[i] + 10;": "returns nothing",
    INDEX + "out[i] = x[i] ** 2;": "powf",
    INDEX + "bool inside = True;": "`true`",
    INDEX + "out[i] = math.exp(x[i]);": "`expf`",
    INDEX + "out[i] = x[i] if i < n else 0;": "`c ? a : b`",
    INDEX + "out[0:n] = 1;": "no slices",
}
MISLEADING = {
    INDEX + "if (i < n) out[i] = fmaxf(x[i] + 10, float('-inf'));": "INFINITY",
    INDEX + "if (i < n) out[i] = x[i, 0] + 10;": "x[row * cols + col]",
    INDEX + "if (0 <= i < n) out[i] = x[i] + 10;": "do not chain",
    INDEX + "if (i < n) out[i] = x[i] + 1 / 2 * 20;": "1.0f / 2",
    INDEX
    + "float v = 0;\nif (i < n)\n  v = x[i];\n  out[i] = v + 10;": "Indentation means nothing",
    INDEX + "int k = 0;\ni, k = k, i;\nif (i < n) out[k] = x[k] + 10;": "one at a time",
    INDEX + "int end = n // 2;\n;\nif (i < end - 1) out[i] = x[i] + 10;": "`n / 4`",
}


@pytest.mark.parametrize("code", REFUSED)
def test_a_habit_that_does_not_compile_leads_with_its_c_form(code, answer):
    answer("add_10_guard", code)
    assert REFUSED[code] in wb.check("add_10_guard").findings[0].message


@pytest.mark.parametrize("code", MISLEADING)
def test_a_habit_that_compiles_is_pointed_out(code, answer):
    answer("add_10_guard", code)
    report = wb.check("add_10_guard")
    assert not report.passed and report.findings[0].kind != "compile"
    assert MISLEADING[code] in report.warnings[0].message


def test_c_that_only_looks_like_python_gets_no_warning(cu):
    lookalikes = cu("""
        template <int A, int B> struct Pair {};
        __global__ void k(float* out, const float* x, int n) {
          out[min(n, 3)] = x[max(0, n - 1)] * 1 / 2;  // a third; a half (or so)
          int a = 1, b = 2;  // n // 4;
          for (int i = 0, j = 1; i < n; ++i, ++j)
            if (a < b && b < n) out[i] = 1.0f / 2;
          printf("x[i, j] 1 / 2");
          float sum = x[0]  // the first (of two)
                      + x[1];
          if (a)
            out[0] = sum;
          else
            out[1] = 0;
        }
    """)
    for path in (lookalikes, *COURSE.root.glob("cuda_src/[ist]*/**/*.cu*")):
        assert list(misleading(read_source(path))) == []
