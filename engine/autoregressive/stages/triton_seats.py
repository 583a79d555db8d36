# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
"""`begin_step` and `end_step` as a kernel each, with a program for each row."""

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton import next_power_of_2

from evenvox.engine.autoregressive.stages import seats
from evenvox.engine.autoregressive.stages.seats import Seating

POSITION, PROMPT_LENGTH, MIN_LENGTH, END_TOKEN, SEED_HIGH, SEED_LOW, QUEUED, PAGES = map(
    tl.constexpr,
    (seats.POSITION, seats.PROMPT_LENGTH, seats.MIN_LENGTH, seats.END_TOKEN,
     seats.SEED_HIGH, seats.SEED_LOW, seats.QUEUED, seats.PAGES),
)  # fmt: skip


@triton.jit
def _cell(entry, position, PAGE_SIZE: tl.constexpr):
    return tl.load(entry + PAGES + position // PAGE_SIZE).to(tl.int64) * PAGE_SIZE + position % PAGE_SIZE


@triton.jit
def begin_kernel(
    table, table_stride, tokens, vectors, first_rows, inputs, recent, banned, keys,
    PAGE_SIZE: tl.constexpr, COLUMNS: tl.constexpr, WIDTH: tl.constexpr, LEADING: tl.constexpr, WINDOW: tl.constexpr,
    BLOCK_WIDTH: tl.constexpr, BLOCK_LEADING: tl.constexpr, BLOCK_WINDOW: tl.constexpr,
):  # fmt: skip
    row, channels = tl.program_id(0), tl.arange(0, BLOCK_WIDTH)
    entry = table + row * table_stride
    position = tl.load(entry + POSITION)
    own, summed = tokens + _cell(entry, position, PAGE_SIZE) * COLUMNS, tl.zeros((BLOCK_WIDTH,), tl.float32)
    for column in tl.static_range(COLUMNS):
        summed += tl.load(vectors + tl.load(own + column).to(tl.int64) * WIDTH + channels, channels < WIDTH)

    places, books = tl.arange(0, BLOCK_WINDOW)[:, None], tl.arange(0, BLOCK_LEADING)[None, :]
    around, wanted = position + 1 - WINDOW + places, (places < WINDOW) & (books < LEADING)
    is_generated = wanted & (around >= tl.load(entry + PROMPT_LENGTH))
    cells = _cell(entry, tl.minimum(tl.maximum(around, 0), position), PAGE_SIZE)
    drawn = tl.load(tokens + cells * COLUMNS + books, is_generated) - tl.load(first_rows + books, books < LEADING)
    ban = tl.where(position + 1 < tl.load(entry + MIN_LENGTH), tl.load(entry + END_TOKEN), -1)
    key = (tl.load(entry + SEED_HIGH).to(tl.int64) << 31) + tl.load(entry + SEED_LOW) + position + 1

    tl.store(inputs + row * WIDTH + channels, summed, channels < WIDTH)
    tl.store(recent + (row * WINDOW + places) * LEADING + books, tl.where(is_generated, drawn, -1), wanted)
    tl.store(banned + row, ban)
    tl.store(keys + row, key)


def begin_step(seating: Seating, table: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    (cache, embedding, first_rows, leading, window), rows = seating, len(table)
    sizes = embedding.table.shape[1], leading, window
    inputs, recent = embedding.table.new_empty(rows, sizes[0]), table.new_empty(rows, window, leading)
    banned, keys = table.new_empty(rows), table.new_empty(rows, dtype=torch.int64)
    begin_kernel[(rows,)](
        table, table.stride(0), cache.tokens, embedding.table, first_rows, inputs, recent, banned, keys,
        cache.page_size, cache.tokens.shape[1], *sizes, *map(next_power_of_2, sizes),
    )  # fmt: skip
    return inputs, recent, banned, keys


@triton.jit(do_not_specialize=["chosen_stride", "book_stride"])
def end_kernel(
    table, table_stride, hidden, chosen, chosen_stride, book_stride, first_rows, sampled, kept, tokens,
    PAGE_SIZE: tl.constexpr, BOOKS: tl.constexpr, HAS_QUEUE: tl.constexpr, COLUMNS: tl.constexpr, WIDTH: tl.constexpr,
    BLOCK_COLUMNS: tl.constexpr, BLOCK_WIDTH: tl.constexpr,
):  # fmt: skip
    row, columns, channels = tl.program_id(0), tl.arange(0, BLOCK_COLUMNS), tl.arange(0, BLOCK_WIDTH)
    entry = table + row * table_stride
    position, is_book = tl.load(entry + POSITION), columns < BOOKS
    cell, next_cell = _cell(entry, position, PAGE_SIZE), _cell(entry, position + 1, PAGE_SIZE)
    state = tl.load(hidden + row * WIDTH + channels, channels < WIDTH)
    drawn = tl.load(chosen + row * chosen_stride + columns * book_stride, is_book).to(tl.int32)
    blank = tl.load(sampled + row * COLUMNS + columns, columns < COLUMNS)
    token = tl.where(is_book, drawn + tl.load(first_rows + columns, is_book), blank)
    if HAS_QUEUE:
        token = tl.where(columns == COLUMNS - 1, tl.load(entry + QUEUED), token)
    tl.store(kept + cell * WIDTH + channels, state, channels < WIDTH)
    tl.store(sampled + row * COLUMNS + columns, token, columns < COLUMNS)
    tl.store(tokens + next_cell * COLUMNS + columns, token, columns < COLUMNS)


def end_step(seating: Seating, table: Tensor, hidden: Tensor, chosen: Tensor, sampled: Tensor) -> None:
    (cache, embedding, first_rows, _, _), sizes = seating, (sampled.shape[1], hidden.shape[1])
    end_kernel[(len(table),)](
        table, table.stride(0), hidden.contiguous(), chosen, *chosen.stride(), first_rows, sampled, cache.hidden,
        cache.tokens, cache.page_size, len(first_rows), embedding.has_queue, *sizes, *map(next_power_of_2, sizes),
    )  # fmt: skip
