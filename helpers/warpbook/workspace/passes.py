"""What a pass is tied to: the learner's file, and the headers that are not the course's own."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

from warpbook.compiler.source import Source, SourceFile
from warpbook.course.puzzle import Puzzle
from warpbook.workspace import first_release, store
from warpbook.workspace.folder import Workspace

OUR_HEADERS = Path(__file__).with_name("our_headers.json")
"""The hash of each. In a checkout nothing else tells a pulled header from an edited one."""

_OPENING_COMMENT = re.compile(r"(?://[^\n\\]*\n)*")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_our_header(name: str, text: str) -> bool:
    """Of this release, or of the first."""
    is_current = _our_headers().get(name) == sha256(text.encode())
    return is_current or first_release.headers().get(name) == text


@cache
def _our_headers() -> dict[str, str]:
    return dict(json.loads(OUR_HEADERS.read_bytes()))


class Passes:
    def __init__(self, workspace: Workspace) -> None:
        handed_out = store.read(workspace, "handed-out")
        root = workspace.root.resolve()
        self._handed_out = {
            root / name: entry.get("sha256")
            for name, entry in handed_out.items()
            if name.startswith("cuda_src/include/")
        }

    def fingerprint(self, source: Source) -> str:
        """It outlasts an upgrade, which may renew the headers and reword the opening comment."""
        headers = (file for file in source.files[1:] if not self._is_pristine(file))
        own = sorted((file.path.name, file.text) for file in headers)
        _, code = _split_opening(source.text)
        return sha256(json.dumps([code, *own]).encode())[:16]

    def holds(self, recorded: str | None, source: Source, puzzle: Puzzle) -> bool:
        """Whether a recorded pass is of this version of the file."""
        if recorded is None:
            return False
        if recorded == self.fingerprint(source):
            return True
        pristine = {file.path for file in source.files[1:] if self._is_pristine(file)}
        texts = {source.text}
        opening, code = _split_opening(source.text)
        if opening == _split_opening(puzzle.starter_text)[0]:  # git may have merged it in
            texts.add(first_release.openings().get(puzzle.name, opening) + code)
        return any(recorded == first_release.digest(source, text, pristine) for text in texts)

    def _is_pristine(self, header: SourceFile) -> bool:
        if is_our_header(header.path.name, header.text):
            return True
        recorded = self._handed_out.get(header.path)
        return recorded is not None and recorded == sha256(header.path.read_bytes())


def _split_opening(text: str) -> tuple[str, str]:
    match = _OPENING_COMMENT.match(text)
    assert match
    return match[0], text[match.end() :]
