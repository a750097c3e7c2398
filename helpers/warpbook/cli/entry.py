"""Where the `warpbook` command starts. Ctrl+C ends it with one line, during its imports too."""

import sys
from typing import NoReturn

INTERRUPTED = 130


def main() -> None:
    try:
        from warpbook.cli import app

        app.main()
    except KeyboardInterrupt:
        _end_interrupted()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Typer turns an interrupt into this, without a word
            _end_interrupted()
        raise


def _end_interrupted() -> NoReturn:
    print("Interrupted.", file=sys.stderr)
    sys.exit(INTERRUPTED)
