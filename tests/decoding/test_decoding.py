from itertools import pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mixpoet.decoding.automaton import DEAD, FREE, LEVEL_MOVE, OBLIQUE_MOVE, Layout, compile_layout
from mixpoet.decoding.copies import LineFilter
from mixpoet.models.operations import top
from mixpoet.prosody.forms import FORMS, Standing
from mixpoet.prosody.scansion import FAULT_COST, scan


def accepted(moves, state, prefix=""):
    open_ = [
        (tone, moves[state, move]) for tone, move in (("P", LEVEL_MOVE), ("Z", OBLIQUE_MOVE)) if moves[state, move]
    ]
    return {text for tone, after in open_ for text in accepted(moves, after, prefix + tone)} if open_ else {prefix}


@pytest.mark.parametrize("lenient", [False, True])
def test_the_masks_admit_exactly_what_the_checker_does(lenient):
    form = FORMS["jueju5"]
    moves = compile_layout(Layout(form, FREE * form.size, lenient=lenient))
    poems = accepted(moves, len(moves) - 1)
    assert {len(tones) for tones in poems} == {form.size}  # no dead end

    def passes(lines):
        _, fits = scan(lines, first_rhymes=True)
        worst = Standing.DISPUTED if lenient else Standing.USUAL
        rescued = all(a.shape.standing != Standing.NEEDS_RESCUE or b.rescues for a, b in pairwise(fits))
        order = "".join(fit.kind for fit in fits) in ("abcd", "dbcd", "cdab", "bdab")
        return rescued and order and all(fit.cost < FAULT_COST and fit.shape.standing <= worst for fit in fits)

    assert all(passes(form.cut(tones)) for tones in poems)
    for tones, position in product(sorted(poems)[::7], range(form.size)):
        flipped = tones[:position] + "PZ"[tones[position] == "P"] + tones[position + 1 :]
        assert passes(form.cut(flipped)) == (flipped in poems)
    assert not moves[DEAD].any()


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 60))
def test_blockwise_top_is_topk(seed, blocks, count):
    scores = torch.randn(3, blocks * 64, generator=torch.Generator().manual_seed(seed))
    values, places = top(scores, count)
    assert torch.equal(values, scores.topk(count).values)
    assert torch.equal(scores.gather(1, places), values)


def test_the_line_filter_misses_nothing_and_turns_few_away():
    lines = torch.randint(6000, (2, 300_000, 7), generator=torch.Generator().manual_seed(0))
    copies = LineFilter.of([lines[0]])
    assert copies.holds(lines[0]).all()
    assert copies.holds(lines[1]).float().mean() < 0.09
