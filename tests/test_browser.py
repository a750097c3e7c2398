"""The learner's loop, in JupyterLab in a real browser."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.request

import psutil
import pytest

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


@contextlib.contextmanager
def lab(folder):
    """Runs `warpbook lab` with settings of its own. Yields its process and its URL, token included."""
    private = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "RUNTIME", "DATA")}
    command = [sys.executable, "-m", "warpbook", "lab", "--no-browser", "--port=0"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | private | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            urls = (
                re.search(r"http://127.0.0.1:[1-9]\d*/\S*token=\w+", line) for line in server.stderr
            )
            yield server, next(filter(None, urls))[0]
        finally:
            server.terminate()
            server.communicate()


@contextlib.contextmanager
def browser_page(url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 1400, "height": 1000}
        )
        page.set_default_timeout(60_000)
        page.goto(url)
        page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
        yield page


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_edit_the_file_rerun_the_cell_and_pass(workspace, tmp_path):
    pytest.importorskip("jupyterlab")
    with lab(tmp_path) as (server, url), browser_page(url) as page:
        sockets = psutil.Process(server.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {
            "127.0.0.1"
        }
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(url.split("/lab")[0] + "/api/contents")

        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()
        page.get_by_role("link", name="add_10.cu", exact=True).click()
        editor = page.locator(".jp-FileEditor .cm-content")
        editor.get_by_text("// TODO").click()
        assert editor.get_attribute("data-language") == "cpp"
        page.keyboard.press("End")
        page.keyboard.type("\nout[threadIdx.x] = x[threadIdx.x] + 10;")
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "add_10.cu" in response.url
        ):
            page.keyboard.press("Control+s")

        page.get_by_role("tab", name="01_add_10.ipynb").click()
        page.locator(".jp-CodeCell .cm-content", has_text='wb.check("add_10")').click()
        page.keyboard.press("Shift+Enter")
        page.get_by_text("✓ add_10 passes").wait_for()
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
