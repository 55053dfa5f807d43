"""From logits to a beam's best candidates. A row is a whole number of BLOCKs."""

import numpy as np

from mixpoet.models.compiled import vectors as v
from mixpoet.models.compiled.jit import Floats, Indices, in_parallel, kernel, part
from mixpoet.models.compiled.vectors import WIDTH
from mixpoet.text.vocabulary import BLOCK

_LOWEST = np.finfo(np.float32).min


@kernel
def log_softmax(logits: Floats) -> None:
    in_parallel(_log_softmax_rows, logits.shape[0] * logits.shape[1], (logits,))


@part
def _log_softmax_rows(first: int, last: int, logits: Floats) -> None:
    size = logits.shape[2]
    for start in range(first * size, last * size, size):
        peaks, mass = v.floats(-np.inf), v.floats(0.0)
        for at in range(start, start + size, WIDTH):
            peaks = v.greater(peaks, v.load(logits, at))
        peak = v.peak(peaks)
        for at in range(start, start + size, WIDTH):
            mass = mass + v.exp(v.load(logits, at) - peak)
        normaliser = peak + np.log(v.total(mass))
        for at in range(start, start + size, WIDTH):
            v.store(logits, at, v.load(logits, at) - normaliser)


@kernel
def best(
    scores: Floats, totals: Floats, bias: Floats, table: Floats, rows: Indices, count: int
) -> tuple[Floats, Indices, Indices]:
    poems, beams, size = scores.shape
    shape = (poems, min(count, beams * size))
    peaks = np.empty((poems, beams * size // BLOCK), np.float32)
    found = np.empty(shape, np.float32), np.empty(shape, np.int64), np.empty(shape, np.int64)
    in_parallel(_add_up, poems * beams, (scores, totals, bias, table, rows, peaks))
    in_parallel(_pick, poems, (scores, peaks, *found))
    return found


@part
def _add_up(
    first: int, last: int, scores: Floats, totals: Floats, bias: Floats, table: Floats, rows: Indices, peaks: Floats
) -> None:
    """The sums take the scores' place, and `peaks` gets the largest of each block."""
    _, beams, size = scores.shape
    for row in range(first, last):
        poem, beam = divmod(row, beams)
        own, total = rows[poem, beam] * size, totals[poem, beam]
        for block in range(0, size, BLOCK):
            largest = v.floats(-np.inf)
            for offset in range(0, BLOCK, WIDTH):
                at = block + offset
                sums = v.load(scores, row * size + at) + v.load(table, own + at)
                sums = sums + v.load(bias, poem * size + at) + total
                v.store(scores, row * size + at, sums)
                largest = v.greater(sums, largest)
            peaks[poem, (beam * size + block) // BLOCK] = v.peak(largest)


@part
def _pick(first: int, last: int, sums: Floats, peaks: Floats, values: Floats, beams: Indices, columns: Indices) -> None:
    """The best sums are no less than the `count`-th best of the blocks' peaks, so few blocks are opened."""
    size = sums.shape[2]
    for poem in range(first, last):
        kept, places = values[poem], columns[poem]
        _clear(kept, places)
        for block in range(peaks.shape[1]):
            _offer(kept, places, peaks[poem, block], block)
        least = max(kept[-1], _LOWEST)
        _clear(kept, places)
        for block in range(peaks.shape[1]):
            if peaks[poem, block] >= least:
                beam, start = divmod(block * BLOCK, size)
                for column in range(start, start + BLOCK):
                    if sums[poem, beam, column] >= least:
                        _offer(kept, places, sums[poem, beam, column], beam * size + column)
        for rank in range(len(places)):
            beams[poem, rank], columns[poem, rank] = divmod(places[rank], size)


@part
def _clear(kept: Floats, places: Indices) -> None:
    for rank in range(len(kept)):
        kept[rank], places[rank] = -np.inf, 0


@part
def _offer(kept: Floats, places: Indices, value: float, place: int) -> None:
    """Keep `kept` sorted. Of equal values, the earlier stays ahead."""
    rank = len(kept) - 1
    if value > kept[rank]:
        while rank and value > kept[rank - 1]:
            kept[rank], places[rank] = kept[rank - 1], places[rank - 1]
            rank -= 1
        kept[rank], places[rank] = value, place
