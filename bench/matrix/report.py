"""The cells as tables, ending with the worst gaps."""

from collections.abc import Sequence

from evenvox.bench.load.inputs import Input
from evenvox.bench.matrix.cells import Cell
from evenvox.bench.report.output import Row, print_table

_WORST = 5


def progress_line(cell: Cell) -> str:
    figures = (f"{heading.replace(chr(10), ' ')}: {text}" for heading, text in _figures(cell).items() if text)
    return f"{cell.model}, {cell.input}, {cell.voices}, {cell.interface}: {cell.error or '; '.join(figures)}"


def print_cells(cells: Sequence[Cell]) -> None:
    measured = [cell for cell in cells if not cell.error]
    short = [cell for cell in measured if not cell.input.is_book]
    books = [cell for cell in measured if cell.input.is_book]
    pcm = [cell for cell in short if not cell.is_compressed]  # the others are bound by their codec
    tables = {
        "Against the native socket": [_row(cell) for cell in short],
        "Books, against the model's saturation rate": [_row(cell) | _scaling(cell, books) for cell in books],
        "Failed": [_names(cell) | {"error": cell.error} for cell in cells if cell.error],
        "Most added to first audio, without a codec": _worst([(-c.added_ms, c) for c in pcm if c.added_ms is not None]),
        "Most throughput lost, without a codec": _worst([(c.ratio, c) for c in pcm if c.ratio is not None]),
        "Slowest books": _worst([(cell.ratio, cell) for cell in books if cell.ratio is not None]),
    }
    for title, rows in tables.items():
        if rows:
            print_table(title, rows)
            print()


def _worst(ranked: list[tuple[float, Cell]]) -> list[Row]:
    return [_row(cell) for _, cell in sorted(ranked, key=lambda pair: pair[0])[:_WORST]]


def _row(cell: Cell) -> Row:
    return _names(cell) | _figures(cell)


def _names(cell: Cell) -> Row:
    return {"model": cell.model, "input": cell.input, "voices": cell.voices, "interface": cell.interface}


def _figures(cell: Cell) -> Row:
    return {
        "first\naudio ms": _shown(cell.first_audio_ms, ",.1f"),
        "added\nms": _shown(cell.added_ms, "+,.1f"),
        "× real\ntime": _shown(cell.times_real_time, ",.1f"),
        "ratio": _shown(cell.ratio, ".2f"),
        "seconds": _shown(cell.seconds, ",.2f"),
        "start\nseconds": _shown(cell.start_seconds, ",.1f"),
        "peak\nMiB": _shown(cell.peak_memory_mib, ",.0f"),
        "notes": ", ".join(cell.notes) or None,
    }


def _scaling(book: Cell, books: Sequence[Cell]) -> Row:
    """A whole book against its tenth."""
    key = (book.model, book.interface, Input.TENTH)
    tenth = next((cell for cell in books if (cell.model, cell.interface, cell.input) == key and cell is not book), None)

    def times(figure: str) -> str | None:
        whole, part = getattr(book, figure), getattr(tenth, figure, None)
        return f"{whole / part:.2f}" if whole and part else None

    return {"× the tenth's\ntime": times("seconds"), "× the tenth's\nmemory": times("peak_memory_mib")}


def _shown(value: float | None, style: str) -> str | None:
    return None if value is None else format(value, style)
