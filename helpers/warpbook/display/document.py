"""A small document that renders as HTML in a notebook, and as text anywhere else.

All text is escaped here, at the last moment, so no caller can forget to.
"""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text as RichText

from warpbook.errors import printable

# Mid-tones and translucent greys read on a light theme and on a dark one.
_TONES = {
    "good": ("#2e9e5b", "green"),
    "bad": ("#e0533d", "red"),
    "calm": ("#3d8bd4", "cyan"),
    "plain": ("#8888", "none"),
}
_MONO = "font-family:var(--jp-code-font-family,monospace);font-size:var(--jp-code-font-size,13px)"
_CELL = "max-width:none;text-align:left;vertical-align:top;padding:2px 14px 2px 4px"
_GUTTER = "opacity:.6;user-select:none"
_HANGING = "display:block;padding-left:9ch;text-indent:-9ch"  # what wraps is indented
_MAX_LINE = 300
_CHANGES = {"+": ("#2e9e5b40", "green"), "-": ("#e0533d40", "red")}


def _html(text: str) -> str:
    return escape(printable(text))


@dataclass
class Text:
    """A paragraph. `Backticks` mark code."""

    text: str
    style: str = ""
    """bold, dim, or nothing."""

    def html(self) -> str:
        css = {"bold": "font-weight:600;font-size:1.1em", "dim": "opacity:.7"}.get(self.style, "")
        marked = re.sub("`([^`]+)`", r"<code>\1</code>", _html(self.text))
        return f'<div style="margin:.4em 0;max-width:60em;{css}">{marked}</div>'

    def rich(self) -> RenderableType:
        return RichText(printable(self.text), style=self.style)


@dataclass
class FileLink:
    before: str
    path: Path

    @property
    def _shown(self) -> str:
        same_drive = self.path.drive == Path.cwd().drive
        return Path(os.path.relpath(self.path) if same_drive else self.path).as_posix()

    def html(self) -> str:
        link = f'<a href="{quote(self._shown)}">{_html(self._shown)}</a>'
        return f'<div style="margin:.4em 0;opacity:.85">{_html(self.before)}{link}</div>'

    def rich(self) -> RenderableType:
        return RichText(printable(self.before + self._shown), style="dim")


@dataclass
class Code:
    text: str
    language: str = "text"
    numbered: bool = False
    only: Sequence[int] = ()
    """Show just these lines."""

    def _numbered(self, lines: list[str]) -> list[tuple[str, str]]:
        chosen = [n for n in self.only or range(1, len(lines) + 1) if n <= len(lines)]
        return [(f"{n:>3}  " if self.numbered else "", lines[n - 1]) for n in chosen]

    @property
    def _safe(self) -> str:
        lines = self.text.removesuffix("\n").split("\n")
        return "\n".join(printable(line[:_MAX_LINE]) for line in lines)

    def _change(self, line: str) -> tuple[str, str]:
        """Its background in HTML, where themes have no colours for a diff, and its terminal's."""
        changes = _CHANGES if self.language == "diff" else {}
        return changes.get(line[:1], ("none", ""))

    def _highlighted(self) -> list[str]:
        if self.language == "diff":
            return escape(self._safe).split("\n")
        from pygments import highlight
        from pygments.formatters import HtmlFormatter
        from pygments.lexers import get_lexer_by_name

        lexer = get_lexer_by_name(self.language, stripnl=False)
        marked: str = highlight(self._safe, lexer, HtmlFormatter(nowrap=True))
        return marked.split("\n")[:-1]

    def html(self) -> str:
        body = "".join(
            f'<span style="{_HANGING};background:{self._change(line)[0]}">'
            f'<span style="{_GUTTER}">{number}</span>{line}\n</span>'
            for number, line in self._numbered(self._highlighted())
        )
        css = f"{_MONO};background:#8881;margin:.4em 0;padding:.5em;white-space:pre-wrap"
        return (
            f'<div class="highlight" style="background:none"><pre style="{css}">{body}</pre></div>'
        )

    def rich(self) -> RenderableType:
        text = RichText()
        for number, line in self._numbered(self._safe.split("\n")):
            text.append(number, "dim").append(line + "\n", self._change(line)[1])
        text.rstrip()
        return Padding(text, (0, 2), expand=False)


@dataclass
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]

    def html(self) -> str:
        head = "".join(f'<th style="{_CELL}">{_html(each)}</th>' for each in self.headers)
        rows = (
            "".join(f'<td style="{_CELL}">{_html(cell)}</td>' for cell in row) for row in self.rows
        )
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        content = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
        table = f'<table style="margin:.4em 0;table-layout:auto">{content}</table>'
        return f'<div style="overflow-x:auto">{table}</div>'

    def rich(self) -> RenderableType:
        table = RichTable(box=box.SIMPLE_HEAD, show_edge=False)
        for header in self.headers:
            table.add_column(RichText(header), overflow="fold")
        for row in self.rows:
            table.add_row(*(RichText(printable(cell)) for cell in row))
        return table


@dataclass
class Listing:
    """Lines of source, each above what it compiles to. No instruction is ever wrapped."""

    languages: Sequence[str]
    rows: Sequence[Sequence[str]]
    """A line's number, its source, and then its instructions in each language."""

    def _labelled(self, cells: Sequence[str]) -> list[list[tuple[str, str]]]:
        """For each language, its instructions. The first has the language's name before it."""
        return [
            [
                (f"{language if index == 0 else '':<5}", printable(instruction))
                for index, instruction in enumerate(cell.splitlines())
            ]
            for language, cell in zip(self.languages, cells, strict=True)
        ]

    def html(self) -> str:
        # The languages stand side by side where the page has room, and else one below the other.
        column = "flex:1 1 52ch;white-space:pre;overflow-x:auto;padding:.1em .5em"
        heading = f"{_HANGING};white-space:pre-wrap;background:#8882;font-weight:600"
        body = ""
        for number, source, *cells in self.rows:
            columns = ""
            for lines in self._labelled(cells):
                text = "\n".join(
                    f'<span style="{_GUTTER}">{label}</span>{escape(line)}' for label, line in lines
                )
                columns += f'<div style="{column}">{text}</div>'
            body += f'<div style="{heading}">{_html(f"{number:>4}  {source}")}</div>'
            body += f'<div style="display:flex;flex-wrap:wrap;margin-bottom:.4em">{columns}</div>'
        return f'<div style="{_MONO};margin:.4em 0">{body}</div>'

    def rich(self) -> RenderableType:
        lines = []
        for number, source, *cells in self.rows:
            lines.append(RichText(printable(f"{number:>4}  {source}"), "bold"))
            for label, line in chain.from_iterable(self._labelled(cells)):
                lines.append(RichText.assemble((f"      {label}", "dim"), line))
        return Group(*lines)


@dataclass
class Fold:
    """Closed until clicked. A terminal leaves it out, unless it is `in_terminal`."""

    summary: str
    parts: Sequence["Part"]
    in_terminal: bool = True

    def html(self) -> str:
        summary = (
            f'<summary style="cursor:pointer;display:list-item">{_html(self.summary)}</summary>'
        )
        content = "".join(part.html() for part in self.parts)
        return f'<details style="margin:.4em 0">{summary}{content}</details>'

    def rich(self) -> RenderableType:
        parts = [Text(f"{self.summary}:", "dim"), *self.parts] if self.in_terminal else []
        return Group(*(part.rich() for part in parts))


Part = Text | FileLink | Code | Table | Listing | Fold


@dataclass(repr=False)
class Document:
    title: str
    parts: list[Part] = field(default_factory=list)
    tone: str = "plain"

    def html(self) -> str:
        body = "".join(part.html() for part in (Text(self.title, "bold"), *self.parts))
        css = f"border-left:4px solid {_TONES[self.tone][0]};padding:.1em 0 .1em .8em"
        # Otherwise MathJax typesets whatever stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{css}">{body}</div>'

    def __rich__(self) -> RenderableType:
        colour = _TONES[self.tone][1].replace("none", "")
        title = Text(self.title, f"bold {colour}".strip())
        return Group(*(part.rich() for part in (title, *self.parts)))

    def __str__(self) -> str:
        """With no line broken, so that whatever shows it can wrap it."""
        text = io.StringIO()
        Console(file=text, width=2000, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    __repr__ = __str__

    def _repr_html_(self) -> Any:
        return self.html()
