"""A file as people really save it gives the same verdict as a clean one, or names the cause."""

import signal
import threading

import pytest

import warpbook as wb
from warpbook.compiler import build
from warpbook.workspace.layout import lay_out

PROGRAM = """#include <iostream>
__global__ void add_10(float* out, const float* x) { out[threadIdx.x] = x[threadIdx.x] + 10; }
int main() { add_10<<<1, 4>>>(nullptr, nullptr); std::cout << "done"; }
"""
ENDLESS_COMPILE = (
    "#define A0 + 1\n"
    + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
    + "#if A40\n#endif\n"
)

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "accents": lambda text: (text + "// größe, été, 日本語").encode(),
    "latin-1": lambda text: (text + "/* größe */ // été").encode("latin-1"),
    "shift-jis": lambda text: (text + "// 日本語です\n").encode("shift-jis"),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no extern C": lambda text: text.replace('extern "C" ', "").encode(),
}
BROKEN = {
    "renamed": (
        lambda text: text.replace("void add_10", "void add_ten").encode(),
        "named `add_10`. Its kernels: `add_ten`",
    ),
    "one more parameter": (
        lambda text: text.replace("* x)", "* x, int n)").encode(),
        "Missing: `n`",
    ),
    "another type": (
        lambda text: text.replace("float* out", "double* out").encode(),
        "`double* out`",
    ),
    "a missing brace": (
        lambda text: text.rstrip("}\n").encode(),
        'add_10.cu:5: the file ends too soon: expected a "}"',
    ),
    "a missing semicolon": (
        lambda text: text.replace("threadIdx.x;", "threadIdx.x  // mine\n").encode(),
        'add_10.cu:9: expected a ";" at the end of line 7',
    ),
    "two indexes": (lambda text: text.replace("x[i]", "x[0][i]").encode(), "x[row * cols + col]"),
    "no float.h": (lambda text: text.replace("10.0f", "FLT_MAX").encode(), "#include <float.h>"),
    "empty": (lambda text: b"", "is empty"),
    "utf-16": (lambda text: text.encode("utf-16"), "Save it as UTF-8"),
    "curly quotes": (lambda text: text.replace('"C"', "“C”").encode(), "not plain ASCII"),
    "a non-breaking space": (lambda text: ("#define\xa0N 1\n" + text).encode(), "not plain ASCII"),
    "huge": (lambda text: (text + "// padding\n" * 200_000).encode(), "The limit is 1,048,576"),
    "includes itself": (lambda text: b'#include "add_10.cu"\n', "add_10.cu"),
    "a missing header": (lambda text: b'#include "nowhere.cuh"\n', "nowhere.cuh"),
    "too much shared memory": (
        lambda text: text.replace(
            "int i =", "__shared__ volatile float s[99999]; s[0] = 1; int i ="
        ).encode(),
        "too much shared data",
    ),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_the_verdict_and_its_lines_stay_the_same(how, answer):
    for replacements in ({}, {"x[i]": "x[i + 1]"}):
        path = answer("add_10", replace=replacements)
        clean = wb.check("add_10")
        path.write_bytes(SAVED_AS[how](path.read_text()))
        saved = wb.check("add_10")
        assert (saved.passed, saved.findings) == (not replacements, clean.findings)


@pytest.mark.parametrize("how", BROKEN)
def test_the_cause_is_named(how, answer):
    path, (damage, says) = answer("add_10"), BROKEN[how]
    path.write_bytes(damage(path.read_text()))
    report = wb.check("add_10")
    assert report.status == "failed" and says in report.findings[0].message


def test_a_pasted_program_is_judged_by_its_kernel(answer):
    answer("add_10").write_text(PROGRAM)
    assert wb.check("add_10").passed
    answer("add_10").write_text(PROGRAM.replace("+ 10", "+ 11"))
    assert wb.check("add_10").findings[0].kind == "wrong-answer"


def test_a_missing_file(answer):
    answer("add_10").unlink()
    assert "no file" in (text := str(wb.check("add_10"))) and "warpbook reset add_10" in text
    assert "no file" in str(wb.show("add_10")) + str(wb.draw("add_10"))


def test_a_path_with_spaces_and_accents(tmp_path, monkeypatch):
    root = tmp_path / "mes exercices (été) 1"
    lay_out(root)
    monkeypatch.chdir(root / "notebooks")
    file = next(each for each in wb.puzzles() if each.name == "add_10_fast")
    file.path.write_text(file.puzzle.solution_text + "// in an odd folder")
    assert wb.check("add_10_fast").passed


def test_an_include_cycle(answer):
    path = answer("add_10", replace={'extern "C"': '#include "a.cuh"\nextern "C"'})
    for guard, passes in (("#pragma once\n", True), ("", False)):
        path.with_name("a.cuh").write_text(f'{guard}#include "b.cuh"\n')
        path.with_name("b.cuh").write_text(f'{guard}#include "a.cuh"\n')
        report = wb.check("add_10")
        assert report.passed == passes
    assert "includes itself" in report.findings[0].message


def test_a_compile_that_never_ends_costs_one_check(answer, monkeypatch):
    answer("add_10").write_text(ENDLESS_COMPILE)
    with monkeypatch.context() as patch:
        patch.setattr(build, "COMPILE_SECONDS", 2)
        assert "The compiler did not finish" in wb.check("add_10").findings[0].message
    answer("add_10", replace={"10.0f": "10.00f"})
    assert wb.check("add_10").passed


def test_an_interrupt_stops_a_compile(answer):
    answer("add_10").write_text(ENDLESS_COMPILE)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(1.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        wb.check("add_10")
    with build._workers.borrow(2) as last_used:
        assert not any(worker.running for worker in last_used)
    answer("add_10", replace={"10.0f": "10.000f"})
    assert wb.check("add_10").passed


def test_a_loop_that_never_ends_costs_one_check(answer):
    answer("add_10_stride", replace={"i += threads": "i += threads * (n < 0)"})
    assert wb.check("add_10_stride").findings[0].kind == "endless"


@pytest.mark.skipif(wb.has_gpu, reason="a GPU would run it")
def test_an_unsupported_instruction_is_neither_a_pass_nor_a_fault(answer):
    answer("add_10", replace={"int i =": 'asm volatile("pmevent 0;");\n  int i ='})
    report = wb.check("add_10")
    assert (report.passed, report.status) == (False, "not checked")


def test_the_learners_text_stays_text(answer):
    hostile = "<script>alert(1)</script> [bold red]x[/] \x1b[2J $a$"
    path = answer("add_10", f'printf("{hostile}"); // {hostile}\nout[9] = 0; // {hostile}')
    pages = [wb.check("add_10"), wb.show("add_10"), wb.solution("add_10"), wb.assembly("add_10")]
    path.write_text(f"#error {hostile}")
    for page in (*pages, wb.check("add_10"), wb.draw("add_10")):
        html, text = page._repr_html_(), str(page)
        assert "<script>" not in html and "\x1b" not in html + text
        assert "&lt;" in html and "[bold red]x[/]" in text
