"""Fit the tones of a poem to the closest run of line shapes."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from mixpoet.prosody import forms
from mixpoet.prosody.forms import Shape, Standing

FAULT_COST, LEAST_FAULT_COST = 100, 90
_STANDING_COST = {Standing.USUAL: 0, Standing.NEEDS_RESCUE: 2, Standing.DISPUTED: 3, Standing.FAULT: LEAST_FAULT_COST}


class Fit(NamedTuple):
    """One way to read a line."""

    cost: int
    kind: str
    shape: Shape
    wrong: tuple[int, ...]
    """Positions whose tone contradicts the shape."""
    rescues: bool


@cache
def _fit(kind: str, tones: str) -> Fit:
    rescues = kind == "b" and all(map(forms.agree, tones[-5:], forms.RESCUE))
    fits = []
    for shape in forms.shapes(kind, len(tones)):
        wrong = tuple(i for i, tone in enumerate(tones) if not forms.agree(tone, shape.tones[i]))
        fits.append(Fit(FAULT_COST * len(wrong) + _STANDING_COST[shape.standing], kind, shape, wrong, rescues))
    return min(fits, key=lambda fit: fit.cost)


def is_unrescued(fit: Fit, following: Fit) -> bool:
    return fit.shape.standing == Standing.NEEDS_RESCUE and not following.rescues


def scan(tones: Sequence[str], first_rhymes: bool) -> tuple[int, tuple[Fit, ...]]:
    """The cost and the fits of the cheapest reading, by Viterbi over their kinds.

    A break of 粘 or 对 costs as much as one wrong tone, so a poem that changes pattern halfway (折腰体)
    is blamed for that once, not for every character after it.
    """
    best: list[tuple[int, tuple[Fit, ...]]] = []
    for kind in forms.KINDS:
        fit = _fit(kind, tones[0])
        off_rhyme = kind in forms.RHYMING_KINDS and not first_rhymes
        best.append((fit.cost + off_rhyme * (FAULT_COST - 1), (fit,)))
    for line in range(1, len(tones)):
        extended = []
        for kind in "bd" if line % 2 else "ac":
            fit = _fit(kind, tones[line])
            options = []
            for cost, fits in best:
                breaks = (forms.next_kind(fits[-1].kind, line - 1) != kind) + is_unrescued(fits[-1], fit)
                options.append((cost + fit.cost + breaks * (FAULT_COST + 1), fits))
            cost, fits = min(options)
            extended.append((cost, (*fits, fit)))
        best = extended
    return min(best)
