"""The parts that reports and pages are made of."""

import re

from rich.console import Console

from warpbook.display.document import Code, Document, Listing


def backgrounds(code):
    return re.findall(r'<span style="[^"]*background:([^";]+)', code.html())


def test_a_diff_tints_the_lines_that_change_and_other_code_none():
    text = " same\n-<old>\n+<new>"
    same, old, new = backgrounds(Code(text, "diff"))
    assert same == "none" and len({same, old, new}) == 3
    assert "<old>" not in Code(text, "diff").html()
    assert set(backgrounds(Code(text, "cuda"))) == {"none"}


def test_instructions_stay_whole_in_a_narrow_terminal():
    ptx, sass = "ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd5]", "LDG.E.128 R8, desc[UR4][R2.64]"
    source = "Quad quad = reinterpret_cast<const Quad*>(x)[i];"
    listing = Listing(("PTX", "SASS"), [("14", source, ptx, sass)])
    console = Console(width=60, color_system=None)
    with console.capture() as shown:
        console.print(Document("add_10_quad", [listing]))
    assert f"PTX  {ptx}\n" in shown.get() and f"SASS {sass}\n" in shown.get()
    assert "<const" not in listing.html()
