"""The race between warpbook.ops and the libraries, as a table and as a plot."""

from functools import cached_property

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from warpbook.display.document import Document, Table, Text
from warpbook.display.figures import BLUE, GREEN, GREY, INK, SKY, Shown, new_figure
from warpbook.timing.peer_libraries import OURS, PEERS
from warpbook.timing.peers import Race

_GROUPS = {
    "open": (BLUE, "the best library is well short of the memory's limit"),
    "level": (GREY, "the best library is near the limit"),
    "sweep": (SKY, "odd shapes"),
    "random": (GREEN, "random shapes"),
}


class RacePlot(Shown):
    def __init__(self, race: Race) -> None:
        self.race = race

    @property
    def caption(self) -> str:
        stale = " [stale]" * self.race.stale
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
        figure = new_figure(9, 1.4 + 0.2 * len(heats))
        axes = figure.subplots()
        ratios, colours = [h.ratio or 0 for h in heats], [_GROUPS[h.case.group][0] for h in heats]
        bars = axes.barh([heat.case.label for heat in heats], ratios, color=colours)
        axes.bar_label(
            bars, [f"{h.ratio:.2f}  {h.best_peer}" for h in heats], padding=3, fontsize=8
        )
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.set(xlim=(0, 1.25 * max(ratios, default=1)), ylim=(len(heats) - 0.4, -0.6))
        axes.set_xlabel("times as fast as the best library, which is named at the bar")
        axes.tick_params(axis="y", labelsize=8.5, length=0)
        axes.spines[["top", "right"]].set_visible(False)
        groups = dict.fromkeys(heat.case.group for heat in heats)
        patches = [Patch(color=_GROUPS[group][0], label=_GROUPS[group][1]) for group in groups]
        figure.legend(
            handles=patches, loc="outside lower center", ncols=3, frameon=False, fontsize=9
        )
        figure.suptitle(self.caption, fontweight="bold")
        return figure

    def __repr__(self) -> str:
        return str(self.table())
