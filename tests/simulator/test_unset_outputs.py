"""Arrays that were declared to hold garbage."""

import numpy as np
import pytest

from warpbook.compiler.source import read_source
from warpbook.simulator.backend import Simulator
from warpbook.simulator.search import Search

KERNELS = """
extern "C" __global__ void fill(int* out, int n) { if (threadIdx.x < n) out[threadIdx.x] = 7; }
extern "C" __global__ void add(int* out, int n) { out[threadIdx.x] += n; }
extern "C" __global__ void atomic(int* out, int n) { atomicAnd(out, n); }
extern "C" __global__ void swap(int* out, int n) { atomicExch(out + threadIdx.x, n); }
extern "C" __global__ void swap_and_use(int* out, int n) { out[1] = atomicExch(out, n); }
extern "C" __global__ void branch(int* out, int n) { if (out[0] > n) out[1] = 1; }
extern "C" __global__ void address(int* out, int n) { out[out[0] & 1] = n; }
extern "C" __global__ void drop(int* out, int n) { int old = out[0]; out[0] = n > 0 ? n : old; }
extern "C" __global__ void set_then_add(int* out, int n) { *out = 0; atomicAdd(out, n); }
extern "C" __global__ void quad(int* out, int n) { *(int4*)(out + n) = make_int4(1, 2, 3, 4); }
extern "C" __global__ void bytes(unsigned char* out, int n) { out[2 * threadIdx.x] = n; }
"""
NAMES = [line.split()[4].split("(")[0] for line in KERNELS.strip().splitlines()]


@pytest.fixture
def load(cu):
    def run(find_faults=True):
        findings = []
        search = Search(find_faults=find_faults)
        simulator = Simulator(lambda trace: findings.extend(trace.findings), search=search)
        kernels = simulator.kernels(simulator.compile(read_source(cu(KERNELS)), NAMES))
        return simulator, kernels, findings

    return run


def garbage(simulator, size=8, dtype=np.int32):
    array = np.full(size + 6, 99, dtype)[3:-3]
    simulator.mark_unset(array)
    return array


@pytest.mark.parametrize("name", ["add", "atomic", "swap_and_use", "branch", "address"])
def test_using_garbage_is_a_finding(load, name):
    simulator, kernels, findings = load()
    kernels[name](1, 1, (garbage(simulator), 1))
    assert [each.kind for each in findings] == ["uninitialized"]
    assert "out[0]" in findings[0].message


@pytest.mark.parametrize("name", ["fill", "swap", "drop", "set_then_add"])
def test_overwriting_or_dropping_garbage_is_no_fault(load, name):
    simulator, kernels, findings = load()
    out = garbage(simulator)
    kernels[name](1, 1, (out, 1))
    assert findings == []
    assert simulator.unset_elements(out).tolist() == [False] + [True] * 7


def test_garbage_outlasts_a_launch_until_it_is_written(load):
    simulator, kernels, findings = load()
    out = garbage(simulator)
    kernels["fill"](1, 8, (out, 5))
    kernels["add"](1, 5, (out, 1))
    assert findings == []
    kernels["add"](1, 2, (out[4:], 1))
    assert "out[1], which nothing had written" in findings[0].message


def test_the_host_may_set_it(load):
    simulator, kernels, findings = load()
    out = garbage(simulator)
    out[:4] = 0
    kernels["add"](1, 4, (out, 1))
    assert findings == []
    assert simulator.unset_elements(out).tolist() == [False] * 4 + [True] * 4


@pytest.mark.parametrize("find_faults", [True, False])
def test_a_write_counts_even_if_it_changes_no_bit(load, find_faults):
    simulator, kernels, _ = load(find_faults)
    out = garbage(simulator, 6, np.uint8)
    kernels["bytes"](1, 3, (out, 99))
    assert simulator.unset_elements(out).tolist() == [False, True] * 3


def test_a_vector_store_into_a_shifted_view(load):
    simulator, kernels, findings = load()
    out = garbage(simulator)
    kernels["quad"](1, 1, (out, 1))
    assert findings == []
    assert np.flatnonzero(~simulator.unset_elements(out)).tolist() == [1, 2, 3, 4]


def test_only_the_marked_columns_of_a_pitched_array_are_garbage(load):
    simulator, kernels, _ = load()
    whole = np.full((2, 3), 99, np.int32)
    simulator.mark_unset(whole[:, :2])
    kernels["fill"](1, 1, (whole, 1))
    assert simulator.unset_elements(whole).tolist() == [[False, True, False], [True, True, False]]
