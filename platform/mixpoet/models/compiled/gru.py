"""A GRU's step over a beam."""

import numpy as np

from mixpoet.models.compiled import vectors as v
from mixpoet.models.compiled.jit import Floats, Indices, Words, in_parallel, kernel, part
from mixpoet.models.compiled.linear import product
from mixpoet.models.compiled.vectors import WIDTH


@kernel
def step(
    table: Floats, tokens: Indices, context: Floats, state: Floats, parents: Indices, weights: Words, affine: Floats
) -> Floats:
    """Siblings share their parent's product."""
    (poems, beams), (_, elders, size) = parents.shape, state.shape
    slots, distinct = np.empty((poems, beams), np.int64), np.empty((poems * beams, size), np.float32)
    count = 0
    for poem in range(poems):
        for beam in range(beams):
            sibling = 0
            while parents[poem, sibling] != parents[poem, beam]:
                sibling += 1
            slots[poem, beam] = slots[poem, sibling] if sibling < beam else count
            if sibling == beam:
                v.copy(state, (poem * elders + parents[poem, beam]) * size, distinct, count * size, size)
                count += 1
    # A plain False would be a literal to Numba, which would compile the product a second time for it.
    gates = product(distinct[:count], weights, affine, np.bool_(False))
    after = np.empty((poems, beams, size), np.float32)
    in_parallel(_update, slots.size, (table, tokens, context, gates, distinct, slots, after))
    return after


@part
def _update(
    first: int,
    last: int,
    table: Floats,
    tokens: Indices,
    context: Floats,
    gates: Floats,
    state: Floats,
    slots: Indices,
    after: Floats,
) -> None:
    _, beams, size = after.shape
    for row in range(first, last):
        poem, beam = divmod(row, beams)
        token, slot, shared = tokens[poem, beam], slots[poem, beam], row if context.shape[1] > 1 else poem
        for unit in range(0, size, WIDTH):
            a, b, c = 3 * size * token + unit, 3 * size * shared + unit, 3 * size * slot + unit
            reset = v.sigmoid(v.load(table, a) + v.load(context, b) + v.load(gates, c))
            keep = v.sigmoid(v.load(table, a + size) + v.load(context, b + size) + v.load(gates, c + size))
            news = v.load(table, a + 2 * size) + v.load(context, b + 2 * size) + reset * v.load(gates, c + 2 * size)
            news = v.tanh(news)
            v.store(after, row * size + unit, v.multiply_add(v.load(state, slot * size + unit) - news, keep, news))
