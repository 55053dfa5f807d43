"""A rhyme book, compiled once for a vocabulary."""

import numpy as np
import torch
from torch import Tensor

from mixpoet.decoding.automaton import LEVEL_MOVE, MOVES, OBLIQUE_MOVE
from mixpoet.prosody.books import Book
from mixpoet.prosody.forms import LEVEL
from mixpoet.text.vocabulary import SPECIALS, Vocabulary

OPEN_RHYME = 0
"""Rhyme classes count from 1."""


def as_bias(allowed: Tensor) -> Tensor:
    return torch.zeros(allowed.shape, device=allowed.device).masked_fill_(~allowed, -torch.inf)


class BookMasks:
    """Every character counts as its usual tone only, and one that the book lacks is never chosen."""

    def __init__(self, book: Book, vocabulary: Vocabulary, doubled: Tensor, device: torch.device) -> None:
        self.book = book
        self.numbers = {name: number for number, name in enumerate(book.classes, 1)}
        moves = np.full(vocabulary.size, -1)
        moves[:SPECIALS] = range(SPECIALS)
        first_rhyme = np.zeros(vocabulary.size, dtype=np.int64)
        self.members = np.zeros((len(book.classes) + 1, vocabulary.size), dtype=bool)
        """[rhymes, vocabulary]: the characters that may be a rhyme word."""
        for char, token in vocabulary.ids.items():
            if entry := book.entry(char):
                moves[token] = LEVEL_MOVE if entry.usual == LEVEL else OBLIQUE_MOVE
                for name in reversed(entry.usual_rhymes):
                    first_rhyme[token] = self.numbers[name]
                    self.members[[OPEN_RHYME, self.numbers[name]], token] = True
        self.first_rhyme, self.supply, self.level = first_rhyme, self.members.sum(1), moves == LEVEL_MOVE

        open_moves = (np.arange(2**MOVES)[:, None] >> np.maximum(moves, 0) & 1).astype(bool) & (moves >= 0)
        self.move_bias = as_bias(torch.tensor(open_moves, device=device))
        """[sets of open moves, vocabulary]"""
        self.rhyme_bias = as_bias(torch.tensor(self.members | ~self.level, device=device))
        """[rhymes, vocabulary], for the end of a line, where a level tone must rhyme."""
        self.doubling_bias = as_bias(doubled.to(device))
        """[vocabulary], for a character that follows itself."""
        self.move_of = torch.tensor(np.maximum(moves, 0), device=device)
        self.rhyme_of = torch.tensor(first_rhyme, device=device)
