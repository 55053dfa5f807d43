import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixpoet.models.ngrams import Trigram
from mixpoet.training.prose.recipe import inclusion_chances


@given(st.lists(st.integers(0, 6), min_size=3, max_size=200), st.integers(1, 3), st.booleans())
def test_every_context_gives_a_distribution_however_pruned_or_stored(tokens, least_count, stored):
    tokens = np.array(tokens, dtype=np.int32)
    model = Trigram.estimate(tokens, 8, least_count)
    model = Trigram.from_arrays(model.arrays()) if stored else model
    rows = np.zeros((len(tokens) - 2, 8), dtype=np.float32)
    model.add_to(rows, tokens[:-2].astype(int), tokens[1:-1].astype(int), 1)
    assert rows.min() > 0 and rows.sum(1) == pytest.approx(1, abs=1e-4)
    assert rows[np.arange(len(rows)), tokens[2:]] == pytest.approx(model.probabilities(tokens), abs=1e-5)


def test_the_second_word_back_counts():
    model = Trigram.estimate(np.array([0, 2, 3, 1, 2, 4] * 20, dtype=np.int32), 5)
    assert model.probabilities(np.array([0, 2, 3]))[0] > 0.8 > 0.2 > model.probabilities(np.array([1, 2, 3]))[0]


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=50), st.integers(1, 50))
def test_rivals_are_drawn_at_most_once_and_in_the_number_asked(counts, size):
    chances = inclusion_chances(np.array(counts), size := min(size, len(counts)))
    assert 0 < chances.min() <= chances.max() <= 1 and chances.sum() == pytest.approx(size)
