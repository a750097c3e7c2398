"""A replay as one HTML page, in a notebook's cell, in a file, or in a few lines of text."""

import base64
import dataclasses
import gzip
import json
from html import escape
from importlib.resources import files
from pathlib import Path

import numpy as np

from warpbook.checking.stepping import record_steps
from warpbook.display.document import Code, Document, Part, Text
from warpbook.display.reports import in_words
from warpbook.display.stepper.building import replay_of
from warpbook.display.stepper.replay import Replay
from warpbook.problem.problem import Problem
from warpbook.words import plural

_SCRIPTS = ("dom", "run", "source", "threads", "arrays", "host", "main")
_NO_SCRIPTS = "The stepper needs scripts. Run this cell again, or trust the notebook."


class Stepper:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay

    def html(self) -> str:
        """The user's text is in it only as packed data, which the scripts show as text."""
        folder = files(__package__) / "web"
        scripts = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
        return (
            (folder / "page.html")
            .read_text("utf-8")
            .replace("/* style */", (folder / "style.css").read_text("utf-8"))
            .replace("/* scripts */", scripts)
            .replace("<!-- replay -->", _packed(self.replay))
        )

    def save(self, path: Path | str) -> None:
        Path(path).write_text(self.html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        """A frame keeps the page's keys and styles apart from the notebook's."""
        style = "width:100%;max-width:900px;height:0;border:0;display:block"
        frame = f'<iframe title="Stepper" style="{style}" srcdoc="{escape(self.html())}"></iframe>'
        return f"<div>{frame}<div>{_NO_SCRIPTS}</div></div>"

    def __repr__(self) -> str:
        replay = self.replay
        step = replay.steps[replay.opening.step]
        file = replay.files[step.file]
        where = f"step {replay.opening.step + 1:,}, on line {step.line} of {file.name}"
        parts: list[Part] = [
            *(Text(f"{fault.text} {fault.remark}".strip()) for fault in replay.faults[:1]),
            Text(f"The replay has {plural(len(replay.steps), 'step')}. It opens at {where}:"),
            Code("\n".join(file.lines), numbered=True, only=[step.line]),
            Text('To step through it, use a notebook, or .save("steps.html") and a browser.'),
        ]
        return str(Document(replay.title, parts))


def stepper(problem: Problem) -> Stepper | Document:
    run = record_steps(problem)
    if run.recorder.timeline.events:
        return Stepper(replay_of(run))
    parts: list[Part] = [Text(in_words(finding)) for finding in run.findings]
    return Document(f"{run.title}: no line ran, so there is nothing to replay", parts, "calm")


def _packed(replay: Replay) -> str:
    """Two lines of JSON, zipped. The first has each distinct list once, numbers as differences."""
    lists: dict[tuple[int | str, ...], int] = {}

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray):
            items = value if value.dtype == object else np.diff(value, prepend=0)
            return {"list": lists.setdefault(tuple(items.tolist()), len(lists))}
        assert dataclasses.is_dataclass(value)
        return vars(value)

    body = json.dumps(replay, default=plain, separators=(",", ":"))
    text = f"{json.dumps(list(lists), separators=(',', ':'))}\n{body}"
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()
