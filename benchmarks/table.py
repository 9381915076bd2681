"""Times a job through each interface, and sets the results out as a table and a plot (Linux)."""

import re
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from common import in_new_process, median_ms, timed
from matplotlib.figure import Figure

_HEAD = "| job | input | library, ms | command, ms (MB) | HTTP, ms (MB) | library's speed |"


@dataclass
class Row:
    job: str
    size: str
    ms: dict[str, float] = field(default_factory=dict)  # by interface
    megabytes: dict[str, float] = field(default_factory=dict)
    ratios: dict[str, float] = field(default_factory=dict)  # by peer

    def __str__(self):
        cells = [self.job, self.size]
        for interface in ("library", "command", "http"):
            peak = f" ({self.megabytes[interface]:,.0f})" if interface in self.megabytes else ""
            cells.append(_figure(self.ms[interface]) + peak if interface in self.ms else "")
        cells.append("; ".join(f"{_figure(x)} x {peer}" for peer, x in self.ratios.items()))
        return f"| {' | '.join(cells)} |"


class Table:
    def __init__(self):
        self.rows = []
        print(_HEAD, "|" + " --- |" * 6, sep="\n")

    def add(self, job, size, inputs, library, command=(), http=None, peers=None, runs=5):
        """`http` is a replica and a call of it. It, `library` and the peers each take an input."""
        row, inputs, peers = Row(job, size), list(inputs), peers or {}
        works = {"library": library, **peers} | ({"http": http[1]} if http else {})
        if len(inputs) > 1:  # load the models, and build the indexes
            for work in works.values():
                work(inputs[0])
        if http:
            server = Path(f"/proc/{http[0].process.pid}")
            (server / "clear_refs").write_text("5")  # forget its peak so far
        ms = median_ms(inputs, max(1, min(20, len(inputs) // 10)), **works)
        row.ratios = {peer: ms.pop(peer) / ms["library"] for peer in peers}
        row.ms = ms
        if http:
            kilobytes = re.search(r"VmHWM:\s*(\d+)", (server / "status").read_text())[1]
            row.megabytes["http"] = int(kilobytes) * 1024 / 1e6
        if command:
            row.ms["command"], row.megabytes["command"] = run_command(command, runs)
        self.rows.append(row)
        print(row, flush=True)

    def print_growth(self):
        """Each job's first two rows have the usual input, and one ten times its size."""
        print("\n| job | time | memory |\n| --- | --- | --- |")
        for job in dict.fromkeys(row.job for row in self.rows):
            if len(both := [row for row in self.rows if row.job == job][:2]) == 2:
                times, peaks = (
                    max(large[key] / small[key] for key in large)
                    for small, large in ([r.ms for r in both], [r.megabytes for r in both])
                )
                print(f"| {job} | {times:.1f} | {peaks:.1f} |")

    def draw(self, path):
        bars = {
            f"{row.job}, {row.size}: {peer}": ratio
            for row in self.rows
            for peer, ratio in row.ratios.items()
        }
        figure = Figure(figsize=(9, 0.27 * len(bars) + 0.8), layout="constrained")
        label = "the library's speed, as a multiple of the peer's"
        axes = figure.add_subplot(xscale="log", xlabel=label)
        colours = ["#0f766e" if ratio >= 1 else "#94a3b8" for ratio in bars.values()]
        drawn = axes.barh(list(bars), [x - 1 for x in bars.values()], left=1, color=colours)
        axes.bar_label(drawn, [_figure(ratio) for ratio in bars.values()], padding=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlim=(0.15, 2.5 * max(bars.values())), ylim=(len(bars) - 0.5, -0.5))
        figure.savefig(path, dpi=90)


def run_command(words, runs=5):
    """Median milliseconds and megabytes of a new process. `words` may be a function of nothing."""

    def once():
        given = [str(word) for word in (words() if callable(words) else words)]
        code = f"from faceveil.cli import main\ntry: main({given})\n"
        code += "except SystemExit as end: assert end.code in (0, 1)"
        (_, peak), seconds = timed(lambda: in_new_process(code))
        return 1000 * seconds, peak

    return [
        statistics.median(column) for column in zip(*(once() for _ in range(runs)), strict=True)
    ]


def _figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}" if value < 2 else f"{value:.1f}"
