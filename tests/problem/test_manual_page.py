"""The page "Your own kernels" runs as it is written."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/own-kernels.md").read_text(encoding="utf-8")


def test_the_examples_run_and_print_what_they_say(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for code, name in re.findall(r"```cuda\n(// (\S+).*?)```", PAGE, re.DOTALL):
        Path(name).write_text(code)
    script = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    exec(script, {"__name__": "__main__"})
    printed, promised = capsys.readouterr().out, re.findall(r"\)  # (.*)", script)
    assert len(promised) == 2 and all(text in printed for text in promised)
    assert {path.name for path in tmp_path.glob("*.png")} == {"banks.png", "times.png"}
