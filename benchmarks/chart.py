"""A bar chart of times relative to the plain loop."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

OURS, OTHERS, INK = "#1f6feb", "#b6bec8", "#24292f"
STYLE: Any = {
    "font.size": 10,
    "text.color": INK,
    "svg.hashsalt": "hdpmanager",  # The same figures give the same file.
}


def draw(path: Path, panels: Mapping[str, Mapping[str, float]]) -> None:
    """One panel for each workload, on one scale, with a bar for each contender."""
    longest = max(ratio for bars in panels.values() for ratio in bars.values())
    rows = sum(len(bars) + 2 for bars in panels.values())
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7.5, 0.5 + 0.23 * rows), layout="constrained")
        figure.suptitle("Time relative to a plain Python loop (shorter is faster)", weight="bold")
        grid = figure.subplots(len(panels), squeeze=False)
        for (axes,), (title, bars) in zip(grid, panels.items()):
            names = sorted(bars, key=bars.__getitem__, reverse=True)
            colours = [OURS if name == "hdpmanager" else OTHERS for name in names]
            drawn = axes.barh(names, [bars[name] for name in names], color=colours, height=0.7)
            background = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.bar_label(drawn, fmt="%.2f", padding=4, fontsize=9, bbox=background)
            axes.axvline(1, color=INK, linewidth=0.6, linestyle=":")
            axes.set_title(title, loc="left", fontsize=10, weight="bold")
            axes.set(xlim=(0, longest * 1.1), xticks=[], frame_on=False)
            axes.tick_params(length=0)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
