"""`warpbook lab` in a real browser, on a laptop's screen."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading

import pytest

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
PATIENCE = 120_000  # milliseconds; only a failure waits this long

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


def url_in(log):
    said = ""
    for line in log:
        said += line
        if url := re.search(r"http://127.0.0.1:[1-9]\d*/\S*token=\w+", line):
            return url[0]
    pytest.fail(f"warpbook lab did not start:\n{said}")


@contextlib.contextmanager
def lab(folder):
    """Runs `warpbook lab` with settings of its own. Yields its process and its URL, token included."""
    private = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "RUNTIME", "DATA")}
    not_activated = [each for each in os.get_exec_path() if each != sysconfig.get_path("scripts")]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "PATH": os.pathsep.join(not_activated)}
    command = [sys.executable, "-m", "warpbook", "lab", "--no-browser", "--port=0"]
    command.append("--LabApp.extension_manager=readonly")  # the other one asks PyPI
    environment = os.environ | private | paths
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = url_in(server.stderr)
            threading.Thread(target=server.stderr.read).start()  # a full pipe would stop the server
            yield server, url
        finally:
            server.terminate()
            server.wait()


@contextlib.contextmanager
def browser_page(url):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.set_default_timeout(PATIENCE)
        page.goto(url)
        yield page
