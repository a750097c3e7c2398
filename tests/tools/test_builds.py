"""What a build depends on, what it may read, and where it may run."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from warpbook.compiler import cache, nvrtc
from warpbook.compiler.build import Target, build
from warpbook.compiler.source import read_source
from warpbook.errors import CompileError
from warpbook.worker import CpuLimitError, Worker

KERNEL = "__global__ void k(int* out) { *out = VALUE; }\n"


def ptx(path, **where):
    return build(read_source(path, **where), ["k"], Target())[0].ptx


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def test_resources(cu):
    path = cu("""
        __global__ void k(int* out, int i) {
          __shared__ volatile int tile[64];
          int own[200];
          for (int j = 0; j < 200; j++) own[j] = out[j];
          tile[i] = own[i / 2] = i;
          *out = tile[1] + own[i];
        }
    """)
    optimized, debug = build(read_source(path), ["k"], Target(), Target(debug=True))
    used = optimized.resources["k"]
    assert (used.shared_bytes, used.local_bytes, used.spill_bytes) == (256, 800, 0)
    assert used.registers > 0 and ".debug_info" in debug.debug_sections


def test_the_code_digest_follows_the_tokens(cu):
    def digest(text):
        return read_source(cu(text)).code_digest

    assert digest("int a = b + +c; // one") == digest("/* two */\nint a =\n  b+ +c;")
    assert digest("a + +b") != digest("a ++b")
    assert digest("#define F(x) x") != digest("#define F (x) x")
    assert digest('f("// a")') != digest('f("// b")')


def test_a_header_included_through_a_macro_gives_a_new_build(cu):
    cu('#define HEADER "value.h"', "names.h")
    path = cu('#include "names.h"\n#include HEADER\n' + KERNEL)
    for value in ("12345", "54321"):
        cu(f"#define VALUE {value}", "value.h")
        assert value in ptx(path)
    with pytest.raises(CompileError, match="a macro can name a header only"):
        ptx(cu("#define QUOTE(x) #x\n#include QUOTE(value.h)\n" + KERNEL))


def test_a_changed_flag_gives_a_new_build(cu, own_cache, monkeypatch):
    path = cu(KERNEL.replace("VALUE", "1"))
    ptx(path)
    monkeypatch.setattr(nvrtc, "_CUPY_OPTIONS", ("--std=c++20",))
    ptx(path)
    assert len(list(own_cache.rglob("*.build"))) == 2


def test_a_broken_cache_means_compile_again(cu, own_cache):
    path = cu(KERNEL.replace("VALUE", "12345"))
    own_cache.write_text("a file, where the folder should be")
    assert "12345" in ptx(path)
    own_cache.unlink()
    ptx(path)
    (entry,) = own_cache.rglob("*.build")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:100], whole[:50] + bytes(8) + whole[58:]):
        entry.write_bytes(damaged)
        assert "12345" in ptx(path) and entry.read_bytes() != damaged


def test_the_cache_is_pruned(own_cache):
    for number in range(cache.MAX_BUILDS_IN_A_FOLDER + 3):
        cache.keep(f"aa{number}", nvrtc.Output(succeeded=True, log=""))
    assert len(list(own_cache.rglob("*.build"))) == cache.MAX_BUILDS_IN_A_FOLDER


def test_cooperative_groups_bring_in_libcudacxx_only_where_it_is_needed(cu):
    head = "#include <cooperative_groups.h>\n"
    light = ptx(cu(head + KERNEL.replace("VALUE", "cooperative_groups::this_grid().size()")))
    full = ptx(cu(head + KERNEL.replace("VALUE", "INT32_MAX")))
    assert "2147483647" in full and "4cuda3std" not in light


def test_a_very_long_include(cu):
    with pytest.raises(CompileError):
        ptx(cu(f'#include "{"a" * 400}.h"\n' + KERNEL))


def test_builds_from_threads_and_forked_processes(cu, own_cache):
    paths = [cu(KERNEL.replace("VALUE", f"1234{n}"), f"{n}.cu") for n in range(5)]
    with ThreadPoolExecutor(3) as threads:
        texts = list(threads.map(ptx, paths[:3]))
    with multiprocessing.get_context("fork").Pool(1) as processes:
        texts.append(processes.apply(ptx, [paths[3]]))
    texts.append(ptx(paths[4]))
    assert all(f"1234{n}" in text for n, text in enumerate(texts))


def test_waiting_is_not_cpu_time():
    worker = Worker()
    worker.call(60, int)
    assert worker.call(60, lambda: time.sleep(1.2) or "woke", cpu_seconds=0.1) == "woke"
    with pytest.raises(CpuLimitError):
        worker.call(60, lambda: sum(range(10**12)), cpu_seconds=0.1)


@pytest.fixture
def marked(tmp_path, cu, monkeypatch):
    """Compiles a student's file, beside a course and a classmate's answer."""
    for folder in ("course", "student"):
        (tmp_path / folder).mkdir()
    cu("#define VALUE 66666", "theirs.h")
    cu("#define VALUE 11111", "course/value.h")
    cu("#define VALUE 22222", "student/value.h")
    cu("#define VALUE 33333", "student/own.h")
    (tmp_path / "student" / "link.h").symlink_to(tmp_path / "theirs.h")
    monkeypatch.chdir(tmp_path)

    def compile_with(lines):
        path = cu(f"{lines.replace('ROOT', str(tmp_path))}\n{KERNEL}", "student/k.cu")
        return ptx(path, include=[tmp_path / "course"], confine=path.parent)

    return compile_with


def test_the_course_wins_over_the_students_folder(marked):
    assert "11111" in marked('#include <math.h>\n#include "value.h"')
    assert "33333" in marked('// #include "../theirs.h", or #include it\n#include "own.h"')


@pytest.mark.parametrize(
    "lines",
    [
        '#include "../theirs.h"',
        '#include "ROOT/theirs.h"',
        '#include "link.h"',
        f"#include <cuda/{'../' * 20}ROOT/theirs.h>",
        '#define H "ROOT/theirs.h"\n#include H',
        '#inc\\\nlude "ROOT/theirs.h"',
        '%:include "ROOT/theirs.h"',
        '/**/ # /* */ include "ROOT/theirs.h"',
        '#include_next "ROOT/theirs.h"',
        '#if __has_include("ROOT/theirs.h")\n#endif',
    ],
)
def test_a_confined_file_reads_nothing_outside(marked, lines):
    with pytest.raises(CompileError) as error:
        marked(lines)
    assert error.value.findings[0].kind == "file"


def test_the_working_folder_is_not_searched(marked):
    """The compiler's worker must start there for this to show."""
    with pytest.raises(CompileError, match="cannot open"):
        Worker().call(60, marked, '#include "theirs.h"')
