import os
import subprocess
import sys
import uuid

import psutil

from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.worker import Worker


def test_a_worker_can_compile_and_leaves_no_process_behind(cu):
    """The GPU's worker does, when it races `ops` on a machine that has never run it."""
    path = cu(f"__global__ void k(int* out) {{ *out = 1; }}  // never cached: {uuid.uuid4()}")
    worker = Worker()
    ptx = worker.call(60, lambda: build(read_source(path), ["k"], Target())[0].ptx)
    assert "st.global" in ptx
    compilers = psutil.Process(worker.call(10, os.getpid)).children()
    worker.stop()
    _, left = psutil.wait_procs(compilers, timeout=10)
    assert compilers and all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def test_an_interrupt_does_not_reach_a_worker_that_is_starting():
    script = """
import os, signal
from warpbook.worker import Worker
worker = Worker()
worker._start()
first = worker._process.pid
os.kill(first, signal.SIGINT)
assert worker.call(60, os.getpid) == first
assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
