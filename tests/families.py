"""A kernel for each family of instructions, as rows of a C expression and its NumPy equivalent.

The simulator is held to NumPy in CI and to a real card in the GPU tests.
"""

import contextlib
import math
from dataclasses import dataclass
from fractions import Fraction

import ml_dtypes
import numpy as np

BLOCKS, THREADS = 2, 64
COUNT = BLOCKS * THREADS
C_TYPES = {
    "int8": "signed char",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
}


@dataclass(frozen=True)
class Family:
    dtype: object
    rows: dict
    head: str = ""
    setup: str = ""
    tolerance: float = 0.0
    spread: float = 0.0
    """Where not 0, inputs lie within this distance of 0. Otherwise they are any bits at all."""
    cooperative: bool = False
    attributes: str = ""
    cases: tuple = ()
    """Values of a, b and c for the first threads."""

    def source(self):
        stores = "".join(f"  out[{k * COUNT} + i] = {row};\n" for k, row in enumerate(self.rows))
        return (
            f"{self.head}\nusing T = {C_TYPES[np.dtype(self.dtype).name]};\n"
            f"__global__ void {self.attributes} kernel(T* out, const T* as, const T* bs, "
            "const T* cs, T* scratch) {\n"
            "  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n"
            f"  T a = as[i], b = bs[i], c = cs[i];\n  {self.setup}\n{stores}}}\n"
        )

    def inputs(self, seed):
        rng, dtype = np.random.default_rng(seed), np.dtype(self.dtype)
        if self.spread:
            return [rng.uniform(-self.spread, self.spread, COUNT).astype(dtype) for _ in "abc"]
        arrays = [np.frombuffer(rng.bytes(COUNT * dtype.itemsize), dtype).copy() for _ in "abc"]
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            edges = np.array([0, 1, 2, 31, 32, limits.max, limits.min, limits.max - 1], dtype)
        else:
            edges = np.array([0, -0.0, 1, -1, 0.5, 2.5, np.inf, -np.inf, np.nan]).astype(dtype)
        for array in arrays:
            array[:48] = rng.choice(edges, 48)
            if dtype.kind in "iu":
                array[48:80] >>= rng.integers(0, 8 * dtype.itemsize, 32).astype(dtype)
        return arrays

    def arguments(self, seed):
        out = np.zeros((len(self.rows), COUNT), self.dtype)
        inputs = self.inputs(seed)
        for thread, case in enumerate(self.cases):
            for array, value in zip(inputs, case, strict=True):
                array[thread] = value
        return [out, *inputs, np.zeros(COUNT, self.dtype)]

    def assert_same(self, row, got, want):
        if np.dtype(self.dtype).kind in "iu":
            np.testing.assert_array_equal(got, want, err_msg=row)
        else:
            got, want = got.astype(np.float64), want.astype(np.float64)
            np.testing.assert_allclose(got, want, self.tolerance, self.tolerance, err_msg=row)
            if self.cases:  # which are there for the sake of zeros too
                signs = np.signbit(got[want == 0]), np.signbit(want[want == 0])
                np.testing.assert_array_equal(*signs, err_msg=f"the sign of a zero in {row}")


def each(function):
    """Apply a function of Python integers, which never overflow, and wrap as C does."""

    def apply(*arrays):
        bits = 8 * arrays[0].itemsize
        columns = zip(*(array.tolist() for array in arrays), strict=True)
        results = [int(function(*values)) % 2**bits for values in columns]
        return np.array(results, f"u{arrays[0].itemsize}").view(arrays[0].dtype)

    return apply


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integers(dtype, extra=None):
    bits = 8 * np.dtype(dtype).itemsize
    safe = "(b == 0 || b == T(-1) ? T(3) : b)"

    def divisor(b):
        return 3 if b % 2**bits in (0, 2**bits - 1) else b

    rows = {
        "a + b - c": each(lambda a, b, c: a + b - c),
        "a * b + c": each(lambda a, b, c: a * b + c),
        f"a / {safe}": each(lambda a, b, c: truncated(a, divisor(b))),
        f"a % {safe}": each(lambda a, b, c: a - divisor(b) * truncated(a, divisor(b))),
        "a / 7 + b % 10": each(lambda a, b, c: truncated(a, 7) + b - 10 * truncated(b, 10)),
        "(a & b) ^ (~c | a)": lambda a, b, c: (a & b) ^ (~c | a),
        f"a >> (b & {bits - 1})": each(lambda a, b, c: a >> (b & bits - 1)),
        f"a << (b & {bits - 1})": each(lambda a, b, c: a << (b & bits - 1)),
        "(a >> 3) & 15": lambda a, b, c: (a >> 3) & 15,
        "a < b ? a : c": lambda a, b, c: np.where(a < b, a, c),
        "(a >= b) + 2 * (a != c && b > c)": lambda a, b, c: (a >= b) + 2 * ((a != c) & (b > c)),
        "max(a, min(b, c))": lambda a, b, c: np.maximum(a, np.minimum(b, c)),
        "(signed char)a": lambda a, b, c: a.astype(np.int8),
    }
    return Family(dtype, rows | (extra or {}))


def byte_permute(a, b, c):
    return sum(((b << 32 | a) >> 8 * (c >> 4 * k & 7) & 255) << 8 * k for k in range(4))


def flushed(value):
    value = np.asarray(value, np.float32)
    return np.where(abs(value) < 2.0**-126, value * 0, value)


def with_flush(function):
    return lambda *arrays: flushed(function(*map(flushed, arrays)))


def round_real(real, dtype, mode):
    """A Fraction that is not 0, rounded once. Floats are flushed, as the kernels' are."""
    info, size = ml_dtypes.finfo(dtype), abs(real)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    inwards = mode == "rz" or mode == ("rd" if real > 0 else "ru")
    size = unit * (round if mode == "rn" else math.floor if inwards else math.ceil)(size / unit)
    if size > float(info.max):
        size = float(info.max) if inwards else math.inf
    return float(size) if real > 0 else -float(size)


def rounded(function, mode):
    """Exact with fractions. IEEE's own arithmetic decides on zeros, infinities and NaN."""

    def one(dtype, *values):
        operands = values[: function.__code__.co_argcount]
        if np.isfinite(operands).all():
            with contextlib.suppress(ZeroDivisionError):
                if real := function(*map(Fraction, operands)):
                    return round_real(real, dtype, mode)
        else:  # the size of a finite operand no longer matters
            operands = np.where(
                np.isinf(operands), operands, np.copysign(np.sign(operands), operands)
            )
        return function(*np.array(operands))

    def apply(*arrays):
        dtype = arrays[0].dtype
        keep = flushed if dtype == np.float32 else np.asarray
        columns = (keep(array).astype(float).tolist() for array in arrays)
        return keep([one(dtype, *values) for values in zip(*columns, strict=True)])

    return apply


def close_root(a):
    """Closer to the root than any rounding can tell, and equal to it where that is a fraction."""
    if not isinstance(a, Fraction):
        return np.sqrt(abs(a))
    whole = math.isqrt(square := int(abs(a) * 4**700))
    return Fraction(2 * whole + (whole * whole != square), 2**701)


def rounding_rows(dtype):
    prefix, fma = ("f", "fmaf") if dtype == np.float32 else ("d", "fma")
    rows = {}
    for mode in ("rn", "rz", "ru", "rd"):
        sign = -1 if mode == "rd" else 1  # downwards, terms that cancel give -0
        functions = {
            f"{prefix}add_{mode}(a, b)": lambda a, b, *, s=sign: s * (s * a + s * b),
            f"{prefix}sub_{mode}(a, b)": lambda a, b, *, s=sign: s * (s * a - s * b),
            f"{prefix}mul_{mode}(a, b)": lambda a, b: a * b,
            f"{prefix}div_{mode}(a, b)": lambda a, b: a / b,
            f"{prefix}rcp_{mode}(a)": lambda a: 1 / a,
            f"{prefix}sqrt_{mode}(fabs(a))": close_root,
            f"{fma}_{mode}(a, b, c)": lambda a, b, c, *, s=sign: s * (s * a * b + s * c),
        }
        rows |= {f"__{call}": rounded(function, mode) for call, function in functions.items()}
    return rows


def narrowed(dtype, number):
    def apply(a, b, c):
        reals = (Fraction(number(each)) for each in a.tolist())
        values = np.array([round_real(real, dtype, "rn") if real else 0.0 for real in reals])
        return values.astype(dtype).view(f"i{np.dtype(dtype).itemsize}")

    return apply


def near_ties(bits):
    """Products that lie midway between two numbers of so many bits, and a c that tips them."""
    a, b = 1 + 2.0 ** -(bits // 2), 1 + 2.0 ** -(bits - bits // 2)
    return tuple(
        (a, by, c) for by in (b, -b, 2 * b - 1, 3 * b - 2) for c in (2.0**-120, -(2.0**-120))
    )


CANCELLING = ((1, -1, 1), (1, 1, -1), (0, 0, 0), (-0.0, 0, 0), (-0.0, -0.0, -0.0), (0, 1, -0.0))


def maths_rows(f):
    def of(function):
        return lambda a, b, c: function(a.astype(np.float64))

    names = {"asinh": np.arcsinh, "atan": np.arctan, "erf": np.vectorize(math.erf)}
    for name in [
        "exp",
        "exp2",
        "expm1",
        "sin",
        "cos",
        "tan",
        "tanh",
        "sinh",
        "cosh",
        "cbrt",
        "floor",
        "ceil",
        "trunc",
        "rint",
    ]:
        names[name] = getattr(np, name)
    rows = {f"{name}{f}(a)": of(function) for name, function in names.items()}
    for name in ("log", "log2", "log10", "log1p", "sqrt"):
        rows[f"{name}{f}(fabs{f}(a))"] = of(lambda a, name=name: getattr(np, name)(abs(a)))
    return rows | {
        f"rsqrt{f}(fabs{f}(a))": of(lambda a: abs(a) ** -0.5),
        f"pow{f}(fabs{f}(a), b)": lambda a, b, c: abs(a.astype(float)) ** b,
        f"atan2{f}(a, b)": lambda a, b, c: np.arctan2(a.astype(float), b),
        f"fmod{f}(a, b)": lambda a, b, c: np.fmod(a, b),
        f"hypot{f}(a, b)": lambda a, b, c: np.hypot(a.astype(float), b),
        f"tgamma{f}(fabs{f}(a))": of(lambda a: np.vectorize(math.gamma)(abs(a))),
        f"sin{f}(a * 17179869184)": of(lambda a: np.sin(a * 2.0**34)),
    }


def small_floats(dtype, header, pair, to_pair, tolerance):
    def wide(function):
        return lambda *arrays: function(*(each.astype(np.float64) for each in arrays))

    rows = {
        "a + b": wide(lambda a, b, c: a + b),
        "a * b": wide(lambda a, b, c: a * b),
        "a / b": wide(lambda a, b, c: a / b),
        "__hfma(a, b, c)": wide(lambda a, b, c: a * b + c),
        "__hmax(-a, __habs(b))": wide(lambda a, b, c: np.maximum(-a, abs(b))),
        "hexp(a)": wide(lambda a, b, c: np.exp(a)),
        "hsqrt(__habs(a))": wide(lambda a, b, c: np.sqrt(abs(a))),
        "a < b ? a : c": lambda a, b, c: np.where(a < b, a, c),
        "T(float(a) * 0.3f)": wide(lambda a, b, c: a * 0.3),
        "T(int(a))": wide(lambda a, b, c: np.trunc(a)),
        "__hadd2(p, q).y": wide(lambda a, b, c: b + a),
        "__hfma2(p, q, p).x": wide(lambda a, b, c: a * c + a),
        "__hmin2(p, q).x": wide(lambda a, b, c: np.minimum(a, c)),
        "__hgt2(p, q).y": wide(lambda a, b, c: 1.0 * (b > a)),
        "T(int(__hble2(p, q)))": wide(lambda a, b, c: 1.0 * ((a <= c) & (b <= a))),
        "h2exp(p).y": wide(lambda a, b, c: np.exp(b)),
        "__lowhigh2highlow(p).x": lambda a, b, c: b,
        f"{to_pair}(float(a), float(c)).y": lambda a, b, c: c,
        "__shfl_xor_sync(~0u, a, 1)": lambda a, b, c: a[np.arange(COUNT) ^ 1],
    }
    setup = f"{pair} p(a, b), q(c, a);"
    return Family(dtype, rows, f"#include <{header}>", setup, tolerance, spread=4)


INDEX = np.arange(COUNT)
LANE = INDEX % 32


def over(size, function):
    """Apply a reduction to each run of `size` threads, and give every thread its run's result."""
    return lambda a, *_: function(a.reshape(-1, size), axis=1).repeat(size)


def scan(size):
    return lambda a, *_: a.reshape(-1, size).cumsum(axis=1).ravel()


def ballot(flags):
    return (flags.reshape(-1, 32) << np.arange(32)).sum(axis=1).repeat(32)


def peers(key):
    return np.array([ballot(key == key[i])[i] for i in INDEX])


def partition_sums(a, key):
    return np.array([a[(key == key[i]) & (i // 32 == INDEX // 32)].sum() for i in INDEX])


GROUPS = """#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;"""

STRUCTURES = """
struct Mixed { int whole; bool flag; short parts[3]; };
__constant__ int kTable[5] = {3, -1, 4, -1, 5};
__device__ int offsets[2] = {10, 20};
__device__ int* second = &offsets[1];
__device__ __noinline__ Mixed mix(Mixed m, int k) { m.parts[k % 3] += m.flag; return m; }
__device__ __noinline__ void twice(int& value) { value *= 2; }
__device__ int pick(int k, int v) {
  switch (k) {
    case 0: return v;
    case 1: v += 5;
    case 2: return v * 2;
    case 5: case 6: return -v;
    default: return 7;
  }
}
__device__ int steps(unsigned n) {
  int count = 0;
  while (true) {
    if (n <= 1) break;
    ++count;
    if (n % 2 == 0) { n /= 2; continue; }
    n = 3 * n + 1;
  }
  return count;
}"""


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(n // 2 if n % 2 == 0 else 3 * n + 1)


def picked(k, v):
    return {0: v, 1: (v + 5) * 2, 2: v * 2, 5: -v, 6: -v}.get(k, 7)


FAMILIES = {
    "int8": integers(np.int8),
    "uint16": integers(np.uint16),
    "int32": integers(
        np.int32,
        {
            "__mulhi(a, b)": each(lambda a, b, c: a * b >> 32),
            "__mul24(a, b)": lambda a, b, c: (a << 8 >> 8) * (b << 8 >> 8),
            "__sad(a, b, c)": each(lambda a, b, c: abs(a - b) + c),
            "__hadd(a, b)": each(lambda a, b, c: a + b >> 1),
            "abs(a | 1)": lambda a, b, c: abs(a | 1),
            "a << 7 >> 20": lambda a, b, c: a << 7 >> 20,
        },
    ),
    "uint32": integers(
        np.uint32,
        {
            "__umulhi(a, b)": each(lambda a, b, c: a * b >> 32),
            "__popc(a)": each(lambda a, b, c: a.bit_count()),
            "__clz(a)": each(lambda a, b, c: 32 - a.bit_length()),
            "__ffs(a)": each(lambda a, b, c: (a & -a).bit_length()),
            "__brev(a)": each(lambda a, b, c: int(f"{a:032b}"[::-1], 2)),
            "__byte_perm(a, b, c)": each(byte_permute),
            "__funnelshift_l(a, b, c)": each(lambda a, b, c: (b << 32 | a) << c % 32 >> 32),
            "__funnelshift_rc(a, b, c)": each(lambda a, b, c: (b << 32 | a) >> min(c, 32)),
            "__fns(a | 1, 0, 1)": each(lambda a, b, c: 0),
            "__dp4a(a, b, c)": each(
                lambda a, b, c: c + sum((a >> k & 255) * (b >> k & 255) for k in (0, 8, 16, 24))
            ),
        },
    ),
    "int64": integers(np.int64, {"__mul64hi(a, b)": each(lambda a, b, c: a * b >> 64)}),
    "uint64": integers(
        np.uint64,
        {
            "__umul64hi(a, b)": each(lambda a, b, c: a * b >> 64),
            "__popcll(a) + __clzll(b)": each(lambda a, b, c: a.bit_count() + 64 - b.bit_length()),
        },
    ),
    "float32": Family(
        np.float32,
        {
            "a + b": with_flush(lambda a, b, c: a + b),
            "a * b": with_flush(lambda a, b, c: a * b),
            "a / b": with_flush(lambda a, b, c: a / b),
            "sqrtf(a)": with_flush(lambda a, b, c: np.sqrt(a)),
            "fmaxf(a, b)": with_flush(lambda a, b, c: np.fmax(a * 1, b * 1)),
            "fminf(a, b)": with_flush(lambda a, b, c: np.fmin(a * 1, b * 1)),
            "__saturatef(a)": with_flush(lambda a, b, c: np.nan_to_num(a).clip(0, 1)),
            "(a < b) + 2 * (a != c) + 4 * !(b >= c)": with_flush(
                lambda a, b, c: (a < b) + 2 * (a != c) + 4 * ~(b >= c)
            ),
            "isnan(a) + 2 * isinf(b)": lambda a, b, c: np.isnan(a) + 2 * np.isinf(b),
            "copysignf(2.0f, a == a ? a : 1)": lambda a, b, c: np.where(
                a == a, np.copysign(2, a), 2
            ),
        },
    ),
    "float64": Family(
        np.float64,
        {
            "a + b": lambda a, b, c: a + b,
            "a * b": lambda a, b, c: a * b,
            "a / b": lambda a, b, c: a / b,
            "sqrt(a)": lambda a, b, c: np.sqrt(a),
            "float(a)": lambda a, b, c: flushed(a),
        },
    ),
    "rounding32": Family(np.float32, rounding_rows(np.float32), spread=1e6),
    "rounding64": Family(np.float64, rounding_rows(np.float64), spread=1e6),
    "extremes32": Family(
        np.float32,
        rounding_rows(np.float32),
        cases=(*CANCELLING, *near_ties(24), (1e30, 1e30, -np.inf), (3e38, 3e38, 0), (1e-30,) * 3),
    ),
    "extremes64": Family(
        np.float64,
        rounding_rows(np.float64),
        cases=(
            *CANCELLING,
            *near_ties(53),
            (1e200, 1e200, -np.inf),
            (1e308, 1e308, 0),
            (1e308, 2, -1.5e308),
            (1e-200, -1e-200, 0),
            (5e-324, 0.5, 5e-324),
            (5 * 5e-324, 0.1, 0),  # just past a tie between two subnormals
            (2.0**-1000, 2.0**-1000, 1e300),
        ),
    ),
    "narrowing": Family(
        np.int64,
        {
            "__float_as_int(float(a))": narrowed(np.float32, int),
            "__float_as_int(float((unsigned long long)a))": narrowed(
                np.float32, lambda a: a % 2**64
            ),
            "__bfloat16_as_short(__ll2bfloat16_rn(a))": narrowed(ml_dtypes.bfloat16, int),
            "__bfloat16_as_short(__int2bfloat16_rn(a >> 32))": narrowed(
                ml_dtypes.bfloat16, lambda a: a >> 32
            ),
            "__bfloat16_as_short(__double2bfloat16(a))": narrowed(ml_dtypes.bfloat16, float),
        },
        "#include <cuda_bf16.h>",
        cases=tuple(
            (sign * (2**60 + 2**tie + nudge), 0, 0)
            for sign in (1, -1)
            for tie in (36, 52)
            for nudge in (1, 0, -1, 2**32, 2 ** (tie + 1) - 1)
        ),
    ),
    "fused_bfloat16": Family(
        ml_dtypes.bfloat16,
        {"__hfma(a, b, c)": rounded(lambda a, b, c: a * b + c, "rn")},
        "#include <cuda_bf16.h>",
        cases=near_ties(8),
    ),
    "flushing": Family(
        np.float32,
        {
            "a * 0 + __fdividef(1e38f, 2e38f + b)": lambda a, b, c: 0 * a + 0.0,
            "__fdividef(INFINITY + a, 2e38f + b)": lambda a, b, c: a * np.nan,
            "(scratch[i] = a, atomicAdd(scratch + i, b))": lambda a, b, c: a,
            "atomicExch(scratch + i, 0.0f)": with_flush(lambda a, b, c: a + b),
            "(s[t] = a, atomicAdd(s + t, b), s[t])": lambda a, b, c: a + b,
        },
        setup="__shared__ float s[64];",
        spread=1e-37,
        cases=((0, 1e-40, 0), (1e-40, 0, 0), (2e-38, -1.5e-38, 0), (-2e-38, 1.5e-38, 0)),
    ),
    "conversions": Family(
        np.int64,
        {
            "__float2int_rn(f)": lambda a, b, c: np.rint((a % 2**20 - 2**19) / 4),
            "__float2int_rd(f)": lambda a, b, c: (a % 2**20 - 2**19) // 4,
            "__float2uint_ru(f)": lambda a, b, c: np.ceil((a % 2**20 - 2**19) / 4).clip(0),
            "__float2int_rz(float(a))": lambda a, b, c: (
                a.astype(np.float32).astype(float).clip(-(2**31), 2**31 - 1)
            ),
            "__double_as_longlong(double(a))": lambda a, b, c: a.astype(float).view(np.int64),
            "__double2ll_rz(__ll2double_rz(a))": each(
                lambda a, b, c: truncated(a, unit := 1 << max(abs(a).bit_length() - 53, 0)) * unit
            ),
            "__float2int_rz(sqrtf(-1 - f * f))": lambda a, b, c: 0 * a,
            "__float2ll_rz(sqrtf(-1 - f * f))": lambda a, b, c: np.full(COUNT, -(2**63)),
            "__double2int_rz(sqrt(-1.0 - f * f))": lambda a, b, c: 0 * a - 2**31,
        },
        setup="float f = ((a & 0xfffff) - 0x80000) / 4.0f;",
    ),
    "maths32": Family(
        np.float32,
        maths_rows("f")
        | {
            "__expf(a)": lambda a, b, c: np.exp(a),
            "__fdividef(a, b)": lambda a, b, c: a / b,
            "__sinf(a)": lambda a, b, c: np.sin(a),
        },
        tolerance=3e-6,
        spread=8,
    ),
    "maths64": Family(np.float64, maths_rows(""), tolerance=1e-14, spread=8),
    "half": small_floats(np.float16, "cuda_fp16.h", "__half2", "__floats2half2_rn", 1e-3),
    "bfloat16": small_floats(
        ml_dtypes.bfloat16, "cuda_bf16.h", "__nv_bfloat162", "__floats2bfloat162_rn", 8e-3
    ),
    "structures": Family(
        np.int32,
        {
            "local[b & 7]": lambda a, b, c: a * (b & 7),
            "kTable[i % 5] + *second": lambda a, b, c: np.array([3, -1, 4, -1, 5])[INDEX % 5] + 20,
            "m.whole + m.parts[i % 3]": lambda a, b, c: a + INDEX % 3 + 1 + (b > 0),
            "doubled": lambda a, b, c: 2 * c,
            "pick(b & 7, a)": each(lambda a, b, c: picked(b & 7, a)),
            "steps(a & 255)": each(lambda a, b, c: collatz(a & 255)),
            "tile[63 - t]": lambda a, b, c: a[INDEX ^ 63],
            "reinterpret_cast<int4*>(tile)[t / 4].z": lambda a, b, c: a[INDEX // 4 * 4 + 2],
            "reinterpret_cast<signed char*>(tile)[4 * t]": lambda a, b, c: a.astype(np.int8),
            "*(b > 0 ? &tile[t] : &local[1])": lambda a, b, c: a,
        },
        STRUCTURES,
        """int local[8];
  for (int k = 0; k < 8; ++k) local[k] = a * k;
  Mixed m = mix({a, b > 0, {1, 2, 3}}, i);
  int doubled = c;
  twice(doubled);
  __shared__ alignas(16) int tile[64];
  tile[t] = a;
  __syncthreads();""",
        spread=1000,
    ),
    "atomics": Family(
        np.int32,
        {
            "s[0]": over(THREADS, np.sum),
            "s[1]": lambda a, b, c: over(THREADS, np.max)(a).clip(0),
            "s[2]": lambda a, b, c: over(THREADS, np.min)(a).clip(None, 0),
            "s[3]": over(THREADS, np.bitwise_xor.reduce),
            "s[4]": over(THREADS, np.bitwise_or.reduce),
            "s[5]": lambda a, b, c: 0 * a + THREADS % 10,
            "s[6]": lambda a, b, c: 0 * a + -THREADS % 10,
            "s[7]": over(THREADS, np.sum),
            "s[8 + t % 8]": lambda a, b, c: np.tile(a.reshape(2, 8, 8).sum(axis=1), 8).ravel(),
            "int(total)": over(THREADS, np.sum),
            "atomicExch(scratch + i, b)": lambda a, b, c: a,
        },
        setup="""__shared__ int s[16];
  __shared__ float total;
  if (t < 16) s[t] = 0;
  if (t == 0) total = 0;
  __syncthreads();
  atomicAdd(s, a), atomicMax(s + 1, a), atomicMin(s + 2, a), atomicXor(s + 3, a);
  atomicOr(s + 4, a), atomicInc((unsigned*)s + 5, 9), atomicDec((unsigned*)s + 6, 9);
  for (int seen = 0, old; (old = atomicCAS(s + 7, seen, seen + a)) != seen;) seen = old;
  atomicAdd(s + 8 + t % 8, a), atomicAdd(&total, float(a)), atomicAdd(scratch + i, a);
  __syncthreads();""",
        spread=1000,
    ),
    "warp": Family(
        np.int32,
        {
            "__shfl_sync(~0u, a, b)": lambda a, b, c: a[INDEX - LANE + b % 32],
            "__shfl_sync(~0u, a, 3, 8)": lambda a, b, c: a[INDEX // 8 * 8 + 3],
            "__shfl_up_sync(~0u, a, 3)": lambda a, b, c: a[np.where(LANE < 3, INDEX, INDEX - 3)],
            "__shfl_up_sync(~0u, a, 2, 8)": lambda a, b, c: a[INDEX - 2 * (INDEX % 8 >= 2)],
            "__shfl_down_sync(~0u, a, 5, 16)": lambda a, b, c: a[INDEX + 5 * (INDEX % 16 < 11)],
            "__shfl_xor_sync(~0u, a, 21)": lambda a, b, c: a[INDEX ^ 21],
            "t & 1 ? __shfl_xor_sync(~0u, a, 1) : __shfl_xor_sync(~0u, b, 1) + 1": (
                lambda a, b, c: np.where(INDEX & 1, b[INDEX ^ 1], a[INDEX ^ 1] + 1)
            ),
            "__ballot_sync(~0u, a > 0)": lambda a, b, c: ballot(a > 0),
            "__any_sync(~0u, a > 950)": lambda a, b, c: ballot(a > 950) != 0,
            "__all_sync(~0u, a < 950)": lambda a, b, c: ballot(a >= 950) == 0,
            "__match_any_sync(~0u, a & 3)": lambda a, b, c: peers(a & 3),
            "__reduce_add_sync(~0u, a)": over(32, np.sum),
            "__reduce_min_sync(0xffffu << (t & 16), a)": over(16, np.min),
            "__syncthreads_count(a > 0)": lambda a, b, c: over(THREADS, np.sum)(a > 0),
            "__syncthreads_or(a > 980)": lambda a, b, c: over(THREADS, np.any)(a > 980),
            "__syncthreads_and(a < 980)": lambda a, b, c: over(THREADS, np.all)(a < 980),
        },
        spread=1000,
    ),
    "groups": Family(
        np.int32,
        {
            "cg::reduce(warp, a, cg::plus<int>())": over(32, np.sum),
            "int(cg::reduce(tile, float(a), cg::greater<float>()))": over(8, np.max),
            "cg::inclusive_scan(tile, a)": scan(8),
            "cg::exclusive_scan(warp, a)": lambda a, b, c: scan(32)(a) - a,
            "tile.meta_group_rank() + tile.shfl(a, 2)": lambda a, b, c: (
                LANE // 8 + a[INDEX // 8 * 8 + 2]
            ),
            "cg::reduce(odd, a, cg::plus<int>())": lambda a, b, c: partition_sums(a, b & 1),
            "int(cg::reduce(label, float(a), cg::plus<float>()))": lambda a, b, c: partition_sums(
                a, b & 3
            ),
            "cg::reduce(wide, a, cg::plus<int>())": over(64, np.sum),
            "cg::tiled_partition(block, 4).thread_rank()": lambda a, b, c: INDEX % 4,
            "scratch[127 - i]": lambda a, b, c: a[::-1],
        },
        GROUPS,
        """auto block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  auto wide = cg::tiled_partition<64>(block);
  auto tile = cg::tiled_partition<8>(warp);
  auto odd = cg::binary_partition(warp, b & 1);
  auto label = cg::labeled_partition(warp, b & 3);
  scratch[i] = a;
  cg::this_grid().sync();""",
        spread=1000,
        cooperative=True,
    ),
    "cluster": Family(
        np.int32,
        {
            "theirs": lambda a, b, c: a[INDEX ^ THREADS],
            "cluster.thread_rank() + cluster.num_blocks()": lambda a, b, c: INDEX + 2,
        },
        GROUPS,
        """auto cluster = cg::this_cluster();
  __shared__ int mine[64];
  mine[t] = a;
  cluster.sync();
  int theirs = cluster.map_shared_rank(mine, cluster.block_rank() ^ 1)[t];
  cluster.sync();""",
        spread=1000,
        attributes="__cluster_dims__(2, 1, 1)",
    ),
    "cub": Family(
        np.int32,
        {
            "t == 0 ? total : 0": lambda a, b, c: over(THREADS, np.sum)(a) * (INDEX % THREADS == 0),
            "t == 0 ? int(some) : 0": lambda a, b, c: (
                over(THREADS, np.sum)(a * (INDEX % THREADS < 45)) * (INDEX % THREADS == 0)
            ),
            "t % 32 == 0 ? int(top) : 0": lambda a, b, c: over(32, np.max)(a) * (LANE == 0),
            "running": scan(THREADS),
            "lanes": scan(32),
            "keys[0]": lambda a, b, c: np.sort(a.reshape(BLOCKS, -1)).ravel(),
        },
        "".join(
            f"#include <cub/{name}.cuh>\n"
            for name in (
                "block/block_reduce",
                "block/block_scan",
                "block/block_radix_sort",
                "warp/warp_reduce",
                "warp/warp_scan",
            )
        )
        + "struct Larger { float operator()(float x, float y) const { return fmaxf(x, y); } };",
        """int total = cub::BlockReduce<int, 64>().Sum(a), running, lanes, keys[1] = {a};
  float some = cub::BlockReduce<float, 64>().Sum(float(a), 45);
  __shared__ cub::WarpReduce<float>::TempStorage for_top[2];
  __shared__ cub::WarpScan<int>::TempStorage for_scan[2];
  float top = cub::WarpReduce<float>(for_top[t / 32]).Reduce(float(a), Larger());
  cub::WarpScan<int>(for_scan[t / 32]).InclusiveSum(a, lanes);
  cub::BlockScan<int, 64>().InclusiveSum(a, running);
  cub::BlockRadixSort<int, 64, 1>().Sort(keys);""",
        spread=1000,
    ),
}
