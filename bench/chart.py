"""Draw the README's chart from the results of a benchmark run: python bench/chart.py RATIOS.json CHART.svg"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

by_call = {}
for row in json.loads(Path(sys.argv[1]).read_text()):
    by_call.setdefault(row["call"], []).append(min(row["peers"].values()) / row["seconds"])

plt.rcParams["svg.fonttype"] = "none"
figure, ax = plt.subplots(figsize=(8, 5), layout="constrained")
for place, ratios in enumerate(by_call.values()):
    ax.plot([min(ratios), max(ratios)], [place] * 2, color="lightsteelblue", linewidth=3)
    ax.plot(ratios, [place] * len(ratios), "o", color="tab:blue", markersize=5)
ax.axvline(1, color="grey", linestyle="--", linewidth=1)
ax.set_yticks(range(len(by_call)), by_call)
ax.set(xscale="log", xlabel="Speed-up over the fastest peer; one dot per workload")
ax.xaxis.set_major_formatter("{x:g}×")
ax.invert_yaxis()
ax.grid(axis="x", alpha=0.3)
figure.savefig(sys.argv[2], metadata={"Date": None})
