"""Anyone's kernel gets what a puzzle gets."""

import pickle

import numpy as np
import pytest
from ml_dtypes import bfloat16

import warpbook as wb
from warpbook.errors import ProblemError

TRANSPOSE = """
__global__ void transpose(float* out, const float* x, int rows, int cols) {
  __shared__ float tile[16][17];
  int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  if (row < rows && col < cols) tile[threadIdx.y][threadIdx.x] = x[row * cols + col];
  __syncthreads();
  col = blockIdx.x * 16 + threadIdx.y, row = blockIdx.y * 16 + threadIdx.x;
  if (row < rows && col < cols) out[col * rows + row] = tile[threadIdx.x][threadIdx.y];
}
"""
EACH = """
#include <cuda_fp16.h>
#include <cuda_bf16.h>
__global__ void k({parameters}, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {{ {body} }}
}}
"""


def launch_transpose(cu, out, x):
    rows, cols = x.shape
    cu.kernel("transpose")((-(-cols // 16), -(-rows // 16)), (16, 16), (out, x, rows, cols))


def transposing(path, **changes):
    settings = {
        "launch": launch_transpose,
        "reference": lambda x: x.T,
        "inputs": lambda rng, n: {"x": rng.standard_normal((n, n + 3), np.float32)},
        "sizes": [100, 1, 33],
    }
    return wb.Problem(path, **settings | changes)


def for_each(cu, parameters, body, reference, inputs, sizes=(1, 300), **more):
    """A kernel with a thread for each element of its first array."""
    names = [each.split()[-1] for each in parameters.split(",")]
    text = EACH.format(parameters=parameters, body=body)
    if "__" not in parameters + body:
        text = text[text.index("__global__") :]

    def launch(host, **arguments):
        n = arguments[names[0]].size
        host.kernel("k")(-(-n // 64), 64, (*(arguments[name] for name in names), n))

    return wb.Problem(
        cu(text), launch=launch, reference=reference, inputs=inputs, sizes=sizes, **more
    )


def floats(rng, n):
    return {"x": rng.standard_normal(n, np.float32)}


@pytest.fixture(autouse=True)
def outside_any_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_tool_takes_a_problem(cu):
    problem = pickle.loads(pickle.dumps(transposing(cu(TRANSPOSE, "transpose.cu"))))
    assert "transpose passes" in str(wb.check(problem))
    assert "transpose on size 1" not in wb.draw(problem, "banks").recording.title
    assert "st.shared.f32" in str(wb.assembly(problem, memory_only=True))


@pytest.mark.parametrize(
    ("old", "new", "kind", "case"),
    [
        ("  __syncthreads();\n", "", "race", "size 1"),
        ("if (row < rows && col < cols) tile", "tile", "out-of-bounds", "size 1"),
        ("out[col * rows + row] =", "out[col * rows + row] +=", "uninitialized", "size 1"),
        ("cols) out", "min(cols, 32)) out", "wrong-answer", "size 33"),
        ("= x[row * cols + col]", "= 1.00001f * x[row * cols + col]", "wrong-answer", "size 1"),
    ],
)
def test_a_fault_is_found_at_the_smallest_size(cu, old, new, kind, case):
    report = wb.check(transposing(cu(TRANSPOSE.replace(old, new))))
    assert (report.status, report.findings[0].kind, report.case) == ("failed", kind, case)


def test_a_budget_applies_to_the_largest_size(cu):
    path = cu(TRANSPOSE.replace("[17]", "[32]"))
    report = wb.check(transposing(path, budget={"conflicts": 1000}))
    assert (report.case, report.findings[0].lines) == ("size 100", (4, 7))


@pytest.mark.parametrize(
    ("c_type", "dtype"),
    [
        *[("char", np.int8), ("unsigned char", np.uint8), ("bool", bool), ("short", np.int16)],
        *[("long long", np.int64), ("double", np.float64), ("__half", np.float16)],
        *[("__nv_bfloat16", bfloat16), ("float2", np.complex64)],
    ],
)
@pytest.mark.parametrize(("guard", "passes"), [("true", True), ("i != 7", False)])
def test_any_dtype(cu, c_type, dtype, guard, passes):
    def inputs(rng, n):
        # Every value is the byte that an unwritten output holds.
        return {"x": np.full(n, 0xA5).astype(np.uint8).view(np.int8).astype(dtype)}

    body = f"if ({guard}) out[i] = x[n - 1 - i];"
    parameters = f"{c_type}* out, const {c_type}* x"
    report = wb.check(for_each(cu, parameters, body, lambda x: x[::-1], inputs))
    assert report.passed == passes
    assert passes or "never written: element 7" in report.findings[0].message


def test_two_inputs_differ_and_there_may_be_several_outputs(cu):
    def problem(second):
        return for_each(
            cu,
            "float* low, int* which, const float* a, const float* b",
            f"low[i] = fminf(a[i], {second}[i]); which[i] = {second}[i] < a[i];",
            lambda a, b: {"low": np.minimum(a, b), "which": (b < a).astype(np.int32)},
            lambda rng, n: {name: rng.standard_normal(n, np.float32) for name in "ab"},
        )

    assert wb.check(problem("b")).passed and not wb.check(problem("a")).passed


def test_an_input_may_be_updated_in_place_only_if_the_reference_says_so(cu):
    def inputs(rng, n):
        return {"x": rng.random(n, np.float32), "y": rng.random(n, np.float32), "a": 2.5}

    def verdict(body):
        parameters, reference = "float* y, float* x, float a", lambda a, x, y: {"y": a * x + y}
        return wb.check(for_each(cu, parameters, body, reference, inputs))

    assert verdict("y[i] += a * x[i];").passed
    assert "y[0] is" in str(verdict("y[i] = a * x[i];"))
    assert "changed its input, x" in str(verdict("x[i] *= a; y[i] += x[i];"))


def test_host_code_may_clear_an_output_and_set_a_constant(cu):
    path = cu("""
        __constant__ float weight[2];
        __global__ void total(float* out, const float* x) {
          atomicAdd(out, weight[threadIdx.x % 2] * x[threadIdx.x]);
        }
    """)

    def verdict(clear, fill):
        def launch(cu, out, x):
            if clear:
                out[...] = 0
            if fill:
                cu.variable("weight")[...] = cu.xp.asarray([1, -2], np.float32)
            cu.kernel("total")(1, x.size, (out, x))

        def reference(x):
            return x[::2].sum() - 2 * x[1::2].sum()

        return wb.check(
            wb.Problem(path, launch=launch, reference=reference, inputs=floats, sizes=[64])
        )

    assert verdict(clear=True, fill=True).passed
    assert verdict(clear=False, fill=True).findings[0].kind == "uninitialized"
    assert verdict(clear=True, fill=False).findings[0].kind == "uninitialized"


def test_a_tolerance_of_ones_own_replaces_the_measured_one(cu):
    def passes(**more):
        body = "out[i] = x[i] + 1e-4f;"
        problem = for_each(cu, "float* out, const float* x", body, lambda x: x, floats, **more)
        return wb.check(problem).passed

    assert not passes() and passes(tolerance=1e-3) and not passes(tolerance=1e-5)
    assert passes(tolerance=lambda want, x: 2e-4 + 0 * x)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"launch": None}, "launch takes a function"),
        ({"reference": np.zeros(3)}, "reference takes a function"),
        ({"inputs": None}, "needs inputs"),
        ({"sizes": []}, "needs sizes"),
        ({"sizes": 33}, "sizes takes a list"),
        ({"sizes": [1.5]}, "whole number"),
        ({"tolerance": -1}, "tolerance is -1"),
        ({"budget": {"speed": 1}}, "cannot limit `speed`"),
        ({"kernels": "transpose"}, "kernels takes a list"),
        ({"inputs": lambda n: {}}, r"inputs\(rng, 1\) raised TypeError"),
        ({"inputs": lambda rng, n: rng.random(n)}, "must return a dict"),
        ({"inputs": lambda rng, n: {"x": np.ma.zeros((n, n))}}, "plain NumPy array"),
        ({"reference": lambda y: y.T}, "takes `y`, and the inputs are: x"),
        ({"reference": lambda x: x @ x}, "reference raised ValueError.*x @ x"),
        ({"reference": lambda x: None}, "returned a NoneType"),
        ({"reference": lambda x: (x, x)}, "dict of them by name"),
        ({"reference": lambda x: {"x": x[:, :1]}}, "updated in place"),
    ],
)
def test_a_mistake_in_the_problem_is_named(cu, changes, says):
    with pytest.raises(ProblemError, match=says):
        wb.check(transposing(cu(TRANSPOSE), **changes))


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"launch": lambda cu, result, x: None}, "`x` and `out` by name"),
        ({"launch": lambda cu, out, x: None}, "launched no kernel"),
        ({"launch": lambda cu, out, x: cu.kernel("transpos")}, "Its kernels: `transpose`"),
        ({"inputs": lambda rng, n: {"x": rng.random((n, n))}}, "got one of float64"),
    ],
)
def test_host_code_that_does_not_fit_is_reported(cu, changes, says):
    report = wb.check(transposing(cu(TRANSPOSE), **changes))
    assert not report.passed and says in str(report)


def test_a_path_in_place_of_a_problem_is_told_about_problems(cu):
    with pytest.raises(LookupError, match=r"pass a wb\.Problem"):
        wb.check(str(cu(TRANSPOSE, "homework.cu")))


@pytest.mark.parametrize(("factor", "passes"), [("0.1f", True), ("0.1001f", False)])
def test_each_field_of_a_struct_has_its_own_tolerance(cu, factor, passes):
    path = cu(f"""
        struct Body {{ float x[2], v; int id; }};
        __global__ void move(Body* p) {{ p[threadIdx.x].x[1] += {factor} * p[threadIdx.x].v; }}
    """)

    def inputs(rng, n):
        p = np.zeros(n, [("x", "f4", 2), ("v", "f4"), ("id", "i4")])
        p["x"], p["v"], p["id"] = rng.random((n, 2)), rng.random(n), range(n)
        return {"p": p}

    def reference(p):
        p["x"][:, 1] += 0.1 * p["v"]
        return {"p": p}

    def launch(cu, p):
        cu.kernel("move")(1, p.size, (p,))

    report = wb.check(
        wb.Problem(path, launch=launch, reference=reference, inputs=inputs, sizes=[99])
    )
    assert report.passed == passes
    assert passes or ("p.x[0, 1] is" in str(report) and "is allowed" in str(report))


@pytest.mark.parametrize(
    ("body", "reference", "x", "passes"),
    [
        ("x[i] > 0.1f ? x[i] : 0", lambda x: np.where(x > 0.1, x, 0), [0.1, 0.5], True),
        ("x[i] >= 0.1f ? 1 : 0", lambda x: np.where(x > 0.1, x, 0), [0.1, 0.5], False),
        ("x[i] + 0.5f", lambda x: x, [4e6, 4.1e6], False),
    ],
)
def test_choosing_and_moving_values(cu, body, reference, x, passes):
    def inputs(rng, n):
        return {"x": np.resize(np.float32(x), n)}

    problem = for_each(cu, "float* out, const float* x", f"out[i] = {body};", reference, inputs)
    assert wb.check(problem).passed == passes


def test_a_tolerance_for_integers_is_the_error_itself(cu):
    def passes(error, **more):
        body = f"out[i] = x[i] + {error};"
        problem = for_each(
            cu,
            "int* out, const int* x",
            body,
            lambda x: x,
            lambda rng, n: {"x": rng.integers(100, 999, n, np.int32)},
            **more,
        )
        return wb.check(problem).passed

    assert [passes(1), passes(1, tolerance=1), passes(2, tolerance=1)] == [False, True, False]


@pytest.mark.parametrize("tolerance", [lambda want: None, lambda want: np.ones(7)])
def test_a_faulty_tolerance_function_is_named(cu, tolerance):
    with pytest.raises(ProblemError, match="tolerance function"):
        wb.check(transposing(cu(TRANSPOSE), reference=lambda x: 2 * x.T, tolerance=tolerance))


@pytest.mark.parametrize(
    ("timed", "sizes"), [([64, 256], [64, 256]), ([(64, 32), (128, 256)], [2048, 32768])]
)
def test_sizes_that_are_tuples_can_be_timed(cu, timed, sizes):
    problem = transposing(
        cu(TRANSPOSE),
        inputs=lambda rng, size: {"x": rng.standard_normal((size[0], size[1]), np.float32)},
        sizes=[(3, 5)],
        timed_sizes=timed,
    )
    assert [row["size"] for row in wb.bench(problem).rows()] == sizes
