"""Results as tables and as JSON files."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from evenvox.bench.errors import BenchError
from evenvox.bench.report.results import Milliseconds, Report, Result

Row = dict[str, str | None]
"""Cells by heading. None stands for a figure that could not be taken."""


def print_table(title: str, rows: Sequence[Row]) -> None:
    headings = [heading for heading in rows[0] if any(row[heading] is not None for row in rows)]
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(row[heading] or "-" for heading in headings))
    # Rich would shorten figures to fit the terminal, or 80 columns in a pipe.
    Console(width=1000, markup=False, highlight=False).print(table)


def print_report(report: Report) -> None:
    print_table(f"{report.pattern} at {report.url}", [_row(report.level_name, result) for result in report.results])
    for result in report.results:
        for note in _notes(result):
            print(f"At {level_of(result)}: {note}")


def level_of(result: Result) -> str:
    return f"{result.level:,g} {result.model or ''}".rstrip()


def errors_of(result: Result) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in result.errors.items())


def print_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def milliseconds(spread: Milliseconds | None, *statistics: str) -> str | None:
    return " / ".join(f"{getattr(spread, name):,.1f}" for name in statistics) if spread else None


def save_json(value: object, path: Path | None) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def load_report(path: Path) -> Report:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Report)
    except msgspec.DecodeError as error:
        raise BenchError(f"{path} is not the report of a load pattern: {error}") from None


def _row(level_name: str, result: Result) -> Row:
    gpu, server, generator = result.gpu, result.server, result.generator
    batching = server.batching if server else None
    return {
        "model": result.model,
        level_name.replace(" ", "\n", 1): f"{result.level:,g}",
        "sent": f"{result.requests:,}",
        "first audio ms\np50 / p95 / p99": milliseconds(result.first_audio_ms, "p50", "p95", "p99"),
        "last byte ms\nmean / p99": milliseconds(result.last_byte_ms, "mean", "p99"),
        "under-\nruns": f"{result.underruns:,}",
        "errors": f"{sum(result.errors.values()):,}",
        "refused": f"{result.refusals:,}",
        "refusal ms\np50 / p99": milliseconds(result.refusal_ms, "p50", "p99"),
        "finished\na second": f"{result.finished / result.seconds:,.1f}"
        if result.refusals and result.seconds
        else None,
        "× real\ntime": f"{result.times_real_time:,.1f}",
        "jobs a\nbatch": f"{batching.jobs_per_batch:.1f}" if batching else None,
        "batch\nfill": f"{batching.fill:.0%}" if batching else None,
        "padding\nwaste": f"{batching.padding_waste:.0%}" if batching else None,
        "compi-\nlations": str(server.compilations) if server else None,
        "GPU\nuse": f"{gpu.utilization:.0%}" if gpu else None,
        "GPU\nGiB": f"{gpu.peak_memory_gib:.1f}" if gpu else None,
        "own lag\np99 ms": f"{generator.lag_p99_ms:.1f}",
        "own\nCPU": f"{generator.processes} × {generator.cpu_share:.0%}",
    }


def _notes(result: Result) -> Iterable[str]:
    if result.errors:
        yield f"errors were {errors_of(result)}"
    if result.generator.is_busy:
        yield "the generator may have been the limit; raise --processes"
