"""The learner's loop at the desk, in JupyterLab in a real browser."""

import re
import urllib.error
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from browser import browser_page, lab, needs_chromium
from warpbook.workspace.puzzles import open_puzzle

pytest.importorskip("jupyterlab")
pytestmark = needs_chromium

EDITOR = ".jp-FileEditor .cm-content"
LESSON = ".jp-NotebookPanel .jp-WindowedPanel-outer:visible"


def type_at_todo(page, text):
    page.locator(EDITOR).get_by_text("// TODO").click()
    page.keyboard.press("Control+End")
    for _ in range(3):  # above the closing brace and the marker
        page.keyboard.press("ArrowUp")
    page.keyboard.press("End")
    page.keyboard.press("Enter")
    page.keyboard.insert_text(text)


def expect_only_editor(page, name):
    expect(page.get_by_role("tab", name=re.compile(r"\.cuh?$"))).to_have_text([name])
    lesson, editor = page.locator(LESSON).bounding_box(), page.locator(EDITOR).bounding_box()
    assert lesson["x"] + lesson["width"] < editor["x"]
    assert lesson["width"] > 600


def expect_verdict_and_picture(page, name, headline):
    def output_of(call):
        cell = page.locator(f"{LESSON} .jp-CodeCell", has=page.locator(".cm-line", has_text=call))
        return cell.locator(".jp-OutputArea-output")

    expect(output_of(f'wb.check("{name}")').get_by_text(headline)).to_be_in_viewport(ratio=0.99)
    expect(output_of(f'wb.draw("{name}")').locator("img, svg")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(EDITOR)).to_be_focused()


def run_in_new_cell(page, code):
    """Below the lesson's title."""
    page.locator(f"{LESSON} .jp-InputPrompt").first.click()
    page.keyboard.press("b")
    page.locator(f"{LESSON} .jp-CodeCell.jp-mod-active .cm-content").fill(code)
    page.keyboard.press("Control+Enter")


def run_in_new_terminal(page, command):
    """In the lesson's pane, once the shell has shown its prompt."""
    frames = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda sent: frames.append(sent))
    )
    page.locator(".lm-TabBar-addButton").locator("visible=true").first.click()
    with page.expect_websocket(lambda socket: "terminals" in socket.url) as terminal:
        page.locator(".jp-LauncherCard", has_text="Terminal").click()
    while not any("stdout" in str(frame) for frame in frames):
        terminal.value.wait_for_event("framereceived")
    page.locator(".xterm-helper-textarea").press_sequentially(f"{command}\n")


def test_one_key_leads_from_an_edit_to_its_verdict(workspace, tmp_path):
    with lab(tmp_path) as (server, url), browser_page(url) as page:
        sockets = psutil.Process(server.pid).net_connections()
        listening = {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
        assert listening == {"127.0.0.1"}
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(url.split("/lab")[0] + "/api/contents")

        # No cell has run yet.
        expect_only_editor(page, "add_10.cu")
        expect(page.locator(EDITOR)).to_have_attribute("data-language", "cpp")
        expect(page.get_by_role("button", name="Save and check (Shift+Enter)")).to_be_visible()
        type_at_todo(page, "out[threadIdx.x + 1] = x[threadIdx.x] + 10;")
        page.keyboard.press("Shift+Enter")
        expect_verdict_and_picture(page, "add_10", "does not pass yet")

        # A link takes over the editor, and what was typed there is kept.
        page.keyboard.type("\n// left unsaved")
        page.get_by_role("link", name="add_10_guard.cu", exact=True).dispatch_event("click")
        expect_only_editor(page, "add_10_guard.cu")
        assert "// left unsaved" in open_puzzle("add_10").path.read_text()

        # The puzzle's lesson is not the one in front.
        page.locator(f"{LESSON} a[href*='02_memory.ipynb']").last.dispatch_event("click")
        expect(page.locator(LESSON).get_by_role("heading", level=1)).to_contain_text("2.")
        expect_only_editor(page, "add_10_guard.cu")
        page.locator(EDITOR).fill(open_puzzle("add_10_guard").puzzle.solution_text)
        page.keyboard.press("Shift+Enter")
        expect_verdict_and_picture(page, "add_10_guard", "add_10_guard passes")

        expect(page.get_by_text("Spaces: 2")).to_be_visible()
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
        assert page.get_by_text("Jupyter news").count() == 0
    assert not list((tmp_path / "CONFIG").rglob("*.jupyterlab-*"))


def test_a_reset_shows_in_the_editor_and_loses_no_text(workspace, tmp_path):
    def expect_reset(unsaved):
        expect(page.locator(EDITOR)).not_to_contain_text(unsaved)
        assert file.path.read_text() == file.puzzle.starter_text
        assert any(unsaved in path.read_text() for path in (workspace / "backups").glob("*.cu"))
        assert page.get_by_role("dialog").count() == 0

    file = open_puzzle("add_10")
    with lab(tmp_path) as (_, url), browser_page(url) as page:
        # The cell has to wait for the save, however long that takes.
        saves = []
        page.route(
            "**/api/contents/**/add_10.cu*",
            lambda route: (
                saves.append(route) if route.request.method == "PUT" else route.fallback()
            ),
        )
        type_at_todo(page, "// before a cell")
        with page.expect_request(lambda sent: sent.method == "PUT" and "add_10.cu" in sent.url):
            run_in_new_cell(page, 'import warpbook as wb; wb.reset("add_10")')
        assert "*" not in page.locator(".jp-CodeCell.jp-mod-active .jp-InputPrompt").inner_text()
        assert page.get_by_text("is the starter again").count() == 0
        saves.pop().continue_()
        page.unroute_all()
        expect_reset("// before a cell")

        # From outside, while the keyboard is still in the editor.
        type_at_todo(page, "// never saved")
        assert file.reset() is None
        expect_reset("// never saved")

        type_at_todo(page, "// before a command")
        run_in_new_cell(page, "!warpbook reset add_10")
        expect_reset("// before a command")

        type_at_todo(page, "// before a terminal")
        run_in_new_terminal(page, "warpbook reset add_10")
        expect_reset("// before a terminal")
