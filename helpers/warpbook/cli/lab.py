"""Starts JupyterLab on a workspace."""

import os
from collections.abc import Sequence
from pathlib import Path

from warpbook.compiler import nvrtc
from warpbook.errors import SetupError
from warpbook.workspace.folder import Workspace

FIRST_NOTEBOOK = "notebooks/01_add_10.ipynb"


def start(workspace: Workspace, extra: Sequence[str]) -> None:
    nvrtc.version()  # better to hear now that nothing can be compiled
    try:
        from jupyterlab.labapp import main
    except ImportError:
        raise SetupError("JupyterLab is not installed. Run: pip install jupyterlab") from None
    os.chdir(workspace.root)
    options = [
        f"--ServerApp.root_dir={workspace.root}",  # above notebooks/, so that cuda_src/ is in reach
        "--ServerApp.ip=127.0.0.1",
        f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}",
        f"--LabApp.extra_labextensions_path={Path(__file__).with_name('labextensions')}",
    ]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # as in a container
    main(argv=[*options, *["--allow-root"] * is_root, *extra])
