"""A Transformer's norm, attention and gate."""

import numpy as np

from mixpoet.models.compiled import vectors as v
from mixpoet.models.compiled.jit import Floats, Indices, in_parallel, kernel, part
from mixpoet.models.compiled.vectors import WIDTH


@kernel
def layer_norm(inputs: Floats, affine: Floats, epsilon: float) -> Floats:
    outputs, size = np.empty(inputs.shape, np.float32), inputs.shape[2]
    for start in range(0, inputs.size, size):
        sums = squares = v.floats(0.0)
        for at in range(start, start + size, WIDTH):
            sums = sums + v.load(inputs, at)
        mean = v.total(sums) / size
        for at in range(start, start + size, WIDTH):
            offset = v.load(inputs, at) - mean
            squares = v.multiply_add(offset, offset, squares)
        gain = 1 / np.sqrt(v.total(squares) / size + epsilon)
        for unit in range(0, size, WIDTH):
            normal = (v.load(inputs, start + unit) - mean) * gain
            v.store(outputs, start + unit, v.multiply_add(normal, v.load(affine, unit), v.load(affine, size + unit)))
    return outputs


@kernel
def attend(store: Floats, sight: Floats, expanded: Floats) -> Floats:
    (poems, tokens, used), jobs = sight.shape, store.shape[1] * store.shape[2]
    size = store.shape[2] * store.shape[4]
    hidden = (expanded.shape[2] - 3 * size) // 2
    outputs = np.empty((poems, tokens, size + hidden), np.float32)
    seen, weights = np.empty((jobs, used), np.int64), np.empty((jobs, used + WIDTH), np.float32)
    in_parallel(_attend, jobs, (store, sight, expanded, seen, weights, outputs))
    in_parallel(_gate, poems * tokens, (expanded, hidden, outputs))
    return outputs


@part
def _attend(
    first: int,
    last: int,
    store: Floats,
    sight: Floats,
    expanded: Floats,
    seen: Indices,
    weights: Floats,
    outputs: Floats,
) -> None:
    """A job is one head of one poem. A thread works in the rows of `seen` and `weights` that its first job has."""
    (_, _, heads, room, size), (_, tokens, used) = store.shape, sight.shape
    values, places, own = store.size // 2, seen[first], weights[first]
    for job in range(first, last):
        poem, head = divmod(job, heads)
        for token in range(tokens):
            query = (poem * tokens + token) * expanded.shape[2] + head * size
            place = (job * room + used - tokens + token) * size
            v.copy(expanded, query + heads * size, store, place, size)
            v.copy(expanded, query + 2 * heads * size, store, values + place, size)
        for token in range(tokens):
            row, visible = poem * tokens + token, 0
            for place in range(used):
                places[visible] = (job * room + place) * size
                visible += sight[poem, token, place] == 0
            mass = _weigh(expanded, row * expanded.shape[2] + head * size, store, places[:visible], own)
            for unit in range(0, size, WIDTH):
                mixed = v.floats(0.0)
                for index in range(visible):
                    mixed = v.multiply_add(v.load(store, values + places[index] + unit), own[index], mixed)
                v.store(outputs, row * outputs.shape[2] + head * size + unit, mixed / mass)


@part
def _weigh(expanded: Floats, query: int, store: Floats, keys: Indices, weights: Floats) -> np.float32:
    """Fill `weights` with the softmax's numerators, and return its denominator."""
    size, peak, mass = store.shape[4], np.float32(-np.inf), v.floats(0.0)
    for index in range(len(keys)):
        products = v.floats(0.0)
        for unit in range(0, size, WIDTH):
            products = v.multiply_add(v.load(expanded, query + unit), v.load(store, keys[index] + unit), products)
        weights[index] = v.total(products)
        peak = max(peak, weights[index])
    v.store(weights, len(keys), v.floats(-np.inf))
    for at in range(0, len(keys), WIDTH):
        v.store(weights, at, v.exp((v.load(weights, at) - peak) * (1 / np.sqrt(size))))
        mass = mass + v.load(weights, at)
    return v.total(mass)


@part
def _gate(first: int, last: int, expanded: Floats, hidden: int, outputs: Floats) -> None:
    wide, narrow = expanded.shape[2], outputs.shape[2]
    for row in range(first + 1, last + 1):  # counted from the end of each row
        for back in range(hidden, 0, -WIDTH):
            gate, value = v.load(expanded, row * wide - hidden - back), v.load(expanded, row * wide - back)
            v.store(outputs, row * narrow - back, gate * v.sigmoid(gate) * value)
