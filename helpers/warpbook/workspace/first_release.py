"""A pass as warpbook 0.1 recorded it: a hash of the file and of every header that it reached.

To know such a pass again it takes that release's texts, which first_release.json holds, and its
way of hashing. Neither may change.
"""

import hashlib
import json
import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from warpbook.compiler.source import Source
from warpbook.files import course_root

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<]([^">\n]+)[">]', re.MULTILINE)


def headers() -> dict[str, str]:
    return _texts()["headers"]


def openings() -> dict[str, str]:
    """The comment that each puzzle's file began with."""
    return _texts()["openings"]


@cache
def _texts() -> dict[str, dict[str, str]]:
    return dict(json.loads(Path(__file__).with_suffix(".json").read_bytes()))


def digest(source: Source, text: str, pristine: Collection[Path]) -> str | None:
    """With `text` in the .cu file, and that release's headers in place of the `pristine` ones.

    None if a header was edited that the file did not reach then, so that no hash covers it.
    """
    main = source.path.resolve()
    texts = {file.path: file.text for file in source.files[1:]} | {main: text}
    texts |= {path: headers()[path.name] for path in pristine if path.name in headers()}
    folders = [up / "cuda_src" / "include" for up in (*source.path.parents, course_root())]
    paths = [main]

    def renamed(includer: Path) -> str:
        def rename(match: re.Match[str]) -> str:
            places = (folder / match[2] for folder in (includer.parent, *folders))
            found = (Path(os.path.realpath(place)) for place in places)
            header = next((each for each in found if each in texts), None)
            if header is None:
                return match[0]
            if header not in paths:
                paths.append(header)
            name = re.sub(r"[^\w.]", "_", header.name, flags=re.ASCII)
            return f'{match[1]}"{paths.index(header)}_{name}"'

        return _INCLUDE.sub(rename, texts[includer])

    compiled = [renamed(path) for path in paths]  # which grows as headers are found
    if any(path not in paths and path not in pristine for path in texts):
        return None
    return hashlib.sha256("\0".join(compiled).encode()).hexdigest()[:16]
