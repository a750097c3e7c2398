"""Stopping a check costs the learner one line."""

import os
import subprocess
import sys

import pytest

# Ctrl+C, at the moment when that module is first imported.
INTERRUPT = """
import signal, sys
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == {!r} and signal.raise_signal(signal.SIGINT)
)
"""
WHILE_STARTING, WHILE_CHECKING = "typer", "warpbook.simulator.machine"


def run(module, code, *arguments):
    command = [sys.executable, "-c", INTERRUPT.format(module) + code, *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.mark.parametrize("module", [WHILE_STARTING, WHILE_CHECKING])
def test_in_a_terminal(workspace, module):
    ended = run(module, "from warpbook.cli.entry import main; main()", "check", "add_10")
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, "", "Interrupted.\n")


def test_in_a_cell_which_it_also_ends(workspace):
    cell = "import warpbook as wb; wb.check('add_10'); print('went on')"
    code = f"from IPython import InteractiveShell; InteractiveShell().run_cell({cell!r})"
    ended = run(WHILE_CHECKING, code)
    assert (ended.stdout + ended.stderr).splitlines() == ["Interrupted."]
