"""Latency against concurrency."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from evenvox.bench.errors import BenchError
from evenvox.bench.report.results import Milliseconds, Report, Result

_COLORS = ("#2563eb", "#ea580c", "#059669", "#9333ea", "#64748b")
_INK = "#334155"
# Beyond this ratio of the slowest point to the fastest, a linear axis would flatten most of the lines.
_LOG_SCALE_RATIO = 100


def draw(reports: Mapping[str, Report], path: Path, title: str | None = None) -> None:
    """One report is drawn with all its percentiles; several are compared by their main one, under their names."""
    first = next(iter(reports.values()))
    if any(report.pattern != first.pattern for report in reports.values()):
        raise BenchError("Only reports of one pattern can share a chart")
    is_burst = first.pattern == "burst"
    main, others = ("mean", ["p99"]) if is_burst else ("p95", ["p50", "p99"])

    figure = Figure(figsize=(8, 4.2), dpi=160, layout="constrained")
    axes = figure.subplots()
    for index, (name, report) in enumerate(reports.items()):
        color = _COLORS[index % len(_COLORS)]
        points = [
            (result, spread)
            for result in sorted(report.results, key=lambda result: result.level)
            if (spread := result.last_byte_ms if is_burst else result.first_audio_ms)
        ]
        levels = [result.level for result, _ in points]
        label = main if len(reports) == 1 else f"{name}, {main}"
        axes.plot(levels, [getattr(spread, main) for _, spread in points], "o-", color=color, lw=2.2, label=label)
        for result, spread in points:
            _annotate(axes, result, spread, main, color)
        if len(reports) == 1:
            for statistic, dashes in zip(others, ("--", ":"), strict=False):
                values = [getattr(spread, statistic) for _, spread in points]
                axes.plot(levels, values, dashes, color=color, alpha=0.55, lw=1.4, label=statistic)

    measure = "Time to the last byte" if is_burst else "Time to first audio"
    axes.set_title(title or measure, loc="left", fontweight="bold", color=_INK)
    axes.set_xlabel(first.level_name.capitalize(), color=_INK)
    axes.set_ylabel(f"{measure} (ms)", color=_INK)
    _style(axes, sorted({result.level for report in reports.values() for result in report.results}))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        figure.savefig(path)
    except ValueError as error:
        raise BenchError(f"Cannot draw {path}: {error}") from None


def _annotate(axes: Axes, result: Result, spread: Milliseconds, statistic: str, color: str) -> None:
    """A latency bought with failures says so."""
    value = getattr(spread, statistic)
    faults = {"underruns": result.underruns, "errors": sum(result.errors.values()), "refused": result.refusals}
    lines = [f"{count:,} {name}" for name, count in faults.items() if count]
    lines.append(f"{value:.1f}" if value < 100 else f"{value:,.0f}")
    axes.annotate(
        "\n".join(lines), (result.level, value), (-2, 6), textcoords="offset points", ha="right", color=color, size=9
    )


def _style(axes: Axes, levels: list[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(levels, [f"{level:,g}" for level in levels])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(x=0.07, y=0.18)
    if axes.dataLim.ymax > _LOG_SCALE_RATIO * axes.dataLim.ymin > 0:
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.grid(axis="y", color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#94a3b8")
    axes.tick_params(colors=_INK)
    axes.legend(frameon=False, loc="upper left")
