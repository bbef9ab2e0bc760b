"""The results as a Markdown table and a chart."""

import re
from pathlib import Path

from .workload import OURS
from .workloads import TABLES, WORKLOADS

DOCS = Path(__file__).parents[1] / "docs"
# Results are kept for two kinds of processor: those without 8-bit dot products, and those with them.
PROCESSORS = ("AVX2", "VNNI")
HEADER = (
    f"| Row | Job | Target | With {' | With '.join(PROCESSORS)} "
    "| 2 threads over 1 (serial share) | Extra MB (limit) | Quality (peer's) |\n"
    "|---|---|---|---|---|---|---|---|"
)


def fastest_peer(sides):
    return min((side for side in sides if side != OURS), key=lambda side: sides[side]["seconds"], default=None)


def ratio(sides):
    return sides[fastest_peer(sides)]["seconds"] / sides[OURS]["seconds"]


def _memory_limit(workload, sides):
    seen = {side: result for side, result in sides.items() if result["megabytes"] is not None}
    return workload.memory_limit or seen["scikit-learn" if "scikit-learn" in seen else fastest_peer(seen)]["megabytes"]


def _marked(text, met):
    return text if met else f"**{text}, missed**"


def _speed(workload, processor, sides):
    """The second table's targets are for VNNI. Without it we must be no slower than the peer."""
    target = 1 if processor == "AVX2" and workload in TABLES["large"] else workload.target
    peer = fastest_peer(sides)
    times = f"{sides[OURS]['seconds']:.3g} s, {peer} {sides[peer]['seconds']:.3g} s"
    return f"{_marked(f'{ratio(sides):.2f}x', ratio(sides) >= target)} ({times})"


def row_text(workload, results):
    """`results` has each side's figures by processor. Threads, memory and quality are the first processor's."""
    sides = next(results[processor] for processor in PROCESSORS if processor in results)
    ours, peer, limit = sides[OURS], fastest_peer(sides), _memory_limit(workload, sides)
    quality = "; ".join(
        f"{name} {value:.6g} ({sides[peer]['quality'][name]:.6g})"
        if value > 10
        else f"{name} {value:.3g} ({sides[peer]['quality'][name]:.3g})"
        for name, value in ours["quality"].items()
    )
    cells = [
        workload.name,
        workload.job,
        f"{workload.target:g}x",
        *(_speed(workload, processor, results[processor]) if processor in results else "" for processor in PROCESSORS),
        f"{ours['one_thread'] / ours['seconds']:.2f}x ({ours['serial']:.0%})" if "serial" in ours else "",
        _marked(f"{ours['megabytes']:.0f} ({limit:.0f})", ours["megabytes"] <= limit or not workload.memory_is_target),
        _marked(quality, workload.holds({side: result["quality"] for side, result in sides.items()})),
    ]
    return f"| {' | '.join(cells)} |"


def replace_block(page, name, text):
    """Rewrite the part of a docs page between the comments `<!-- name -->` and `<!-- end -->`."""
    path = DOCS / page
    path.write_text(
        re.sub(
            rf"(<!-- {name} -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{text}\n{found[2]}",
            path.read_text(),
            flags=re.DOTALL,
        )
    )


def publish(results):
    from matplotlib.figure import Figure

    names = [name for name in WORKLOADS if name in results]
    for block, table in TABLES.items():
        rows = [row_text(workload, results[workload.name]) for workload in table if workload.name in results]
        replace_block("performance.md", block, "\n".join([HEADER, *rows]))

    figure = Figure(figsize=(8, 1 + 0.25 * len(names)), layout="constrained")
    axes = figure.subplots()
    for processor, shift, colour in zip(PROCESSORS, (-0.2, 0.2), ("#0072B2", "#56B4E9"), strict=True):
        places = [place for place, name in enumerate(names) if processor in results[name]]
        gains = [ratio(results[names[place]][processor]) - 1 for place in places]
        axes.barh([place + shift for place in places], gains, 0.4, left=1, color=colour, label=f"with {processor}")
    targets = [WORKLOADS[name].target for name in names]
    axes.scatter(targets, range(len(names)), marker="|", s=150, color="#D55E00", label="target", zorder=3)
    axes.set(xscale="log", xlabel="The fastest peer's time over lowdim's", xlim=(0.5, 512), ylim=(len(names), -1))
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks([2.0**power for power in range(-1, 10)])
    axes.minorticks_off()
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(DOCS / "figures" / "performance.png", dpi=110)
