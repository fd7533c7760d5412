"""Draws the ratios in a JSON file as an SVG. It runs in the environment that has Matplotlib."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]


def main(svg: str, file: str) -> None:
    bars = json.loads(Path(file).read_text())
    figure = Figure(figsize=(9, 1.3 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for number, rival in enumerate(dict.fromkeys(bar["rival"] for bar in bars)):
        ratios = {place: bar["ratio"] for place, bar in enumerate(bars) if bar["rival"] == rival}
        # Bars start at 1, so that one for slower work points to the left.
        widths = [ratio - 1 for ratio in ratios.values()]
        colour = COLOURS[number % len(COLOURS)]
        axes.barh(list(ratios), widths, left=1, height=0.65, color=colour, label=rival)
    targets = [bar["target"] for bar in bars]
    axes.scatter(targets, range(len(bars)), marker="|", s=200, c="black", label="Target", zorder=3)

    values = [1, *targets, *(bar["ratio"] for bar in bars)]
    axes.set_xscale("log")
    axes.set_xlim(min(values) / 1.15, max(values) * 1.15)
    low, high = axes.get_xlim()
    ticks = [tick for tick in (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500) if low < tick < high]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set_xlabel("How many times as fast as the other tool (log scale)")
    axes.set_yticks(range(len(bars)), [bar["work"].replace("`", "") for bar in bars])
    axes.invert_yaxis()
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(range(len(bars)), [f"{bar['ratio']:.1f}x" for bar in bars])
    axes.minorticks_off()
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    # The same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bench"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
