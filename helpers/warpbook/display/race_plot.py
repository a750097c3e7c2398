"""The race between warpbook.ops and the libraries, as a table and as a plot."""

from functools import cached_property

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from warpbook.display.document import Document, Table, Text
from warpbook.display.figures import BLUE, GREEN, GREY, INK, WIDTH, Shown, new_figure, wrapped
from warpbook.timing.peer_libraries import OURS, PEERS
from warpbook.timing.peers import Heat, Race

_NEAR = 0.75
"""The share of a copy's speed from which a library counts as near the limit."""
_TINY_BYTES = 2 << 20
_KINDS = {
    BLUE: f"the best library has less than {_NEAR:.0%} of a copy's speed",
    GREY: f"the best library is near the limit: {_NEAR:.0%} of a copy's speed or more",
    GREEN: f"too small to come near that limit: {_TINY_BYTES >> 20} MiB or less",
}
_TITLE, _TEXT = 9, 7.5  # points


class RacePlot(Shown):
    def __init__(self, race: Race) -> None:
        self.race = race

    @property
    def caption(self) -> str:
        stale = " [stale]" if self.race.stale else ""
        return f"warpbook.ops and the libraries: {self.race.card.credit(self.race.recorded)}{stale}"

    def table(self) -> Document:
        heats, card = self.race.heats, self.race.card
        names = [name for name in (*PEERS, OURS) if any(name in h.microseconds for h in heats)]
        rows = [
            (
                heat.case.group,
                heat.case.label,
                *(f"{heat.microseconds[n]:,.1f}" if n in heat.microseconds else "" for n in names),
                f"{heat.ratio:.2f}" if heat.ratio else "",
                f"{heat.gbps / card.copy_gbps:.0%}",
                " / ".join(f"{wall:.1f}" for wall in heat.wall_microseconds.values()),
            )
            for heat in heats
        ]
        table = Table(("", "case", *names, "ratio", "of copy", "wall: ours / CuPy"), rows)
        notes = self.race.summary()
        if missing := [name for name in PEERS if name not in names]:
            notes.append(f"Not installed, or not for these cases: {', '.join(missing)}.")
        title = f"{self.caption}, which copies {card.copy_gbps:,.0f} GB/s. In microseconds"
        return Document(title, [table, *map(Text, notes)])

    @cached_property
    def figure(self) -> Figure:  # type: ignore[override]
        heats = [heat for heat in self.race.heats if heat.ratio]
        figure = new_figure(WIDTH, 1.4 + 0.16 * len(heats))
        axes = figure.subplots()
        ratios, colours = [h.ratio or 0 for h in heats], [self._colour(h) for h in heats]
        bars = axes.barh([heat.case.label for heat in heats], ratios, color=colours)
        axes.bar_label(
            bars, [f"{h.ratio:.2f}  {h.best_peer}" for h in heats], padding=3, fontsize=_TEXT
        )
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.set(xlim=(0, 1.4 * max(ratios, default=1)), ylim=(len(heats) - 0.4, -0.6))
        axes.set_xlabel(
            "times as fast as the best library, which is named at the bar", fontsize=_TEXT
        )
        axes.tick_params(labelsize=_TEXT)
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right"]].set_visible(False)
        patches = [
            Patch(color=each, label=words) for each, words in _KINDS.items() if each in colours
        ]
        figure.legend(handles=patches, loc="outside lower center", frameon=False, fontsize=_TEXT)
        title = wrapped(self.caption, _TITLE, weight="bold")
        figure.suptitle(title, fontsize=_TITLE, fontweight="bold")
        return figure

    def _colour(self, heat: Heat) -> str:
        """By what was measured on this card."""
        assert heat.best_peer
        gbps = heat.bytes / heat.microseconds[heat.best_peer] / 1000
        if gbps >= _NEAR * self.race.card.copy_gbps:
            return GREY
        return GREEN if heat.bytes <= _TINY_BYTES else BLUE

    def __repr__(self) -> str:
        return str(self.table())
