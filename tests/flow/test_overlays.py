"""Phases share the configuration memory. A model of that memory follows the sequence, along any path."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from neura.flow.overlays import Overlays
from neura.ir.sequence import END, Configure, RunPhase


def random_sequence(draw):
    """Each phase leads on to the next, and may branch anywhere instead."""
    count = draw.randint(1, 9)
    others = [draw.choice([None, draw.randrange(count)]) for _ in range(count)]
    return [RunPhase(n, n + 1 if n + 1 < count else END, other) for n, other in enumerate(others)]


def walk(sequence, seed):
    """The positions that one run passes, the end included."""
    draw, position = random.Random(seed), 0
    while position != END:
        yield position
        command = sequence[position]
        is_zero = isinstance(command, RunPhase) and command.next_if_zero is not None and draw.random() < 0.45
        position = command.next_if_zero if is_zero else command.next
    yield END


def loaded_words(sequence, homes, iis, words, seed):
    """After the first filling. Fails if a phase runs without being loaded."""
    memory, loaded, has_run = [None] * words, 0, False
    for command in (sequence[position] for position in walk(sequence, seed) if position != END):
        home, ii = homes[command.phase], iis[command.phase]
        assert home + ii <= words
        if isinstance(command, Configure):
            for slot in range(ii)[command.first_slot :][: command.slots]:
                memory[home + slot], loaded = (command.phase, slot), loaded + has_run
        else:
            assert memory[home : home + ii] == [(command.phase, slot) for slot in range(ii)]
            has_run = True
    return loaded


def overlays_of(sequence, seed):
    path = list(walk(sequence, seed))
    return Overlays(sequence, Counter(pairwise(path)))


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_every_phase_is_loaded_when_it_runs_at_the_predicted_cost(first):
    for seed in range(first, first + 100):
        draw = random.Random(seed)
        sequence, words = random_sequence(draw), draw.randint(4, 20)
        iis, overlays = [draw.randint(1, min(8, words)) for _ in sequence], overlays_of(sequence, seed)
        homes, configured = overlays.configured(iis, words)
        assert loaded_words(configured, homes, iis, words, seed) == overlays.reloaded_words(iis, words)
        for other in range(3):
            loaded_words(configured, homes, iis, words, other)


LOOP = [RunPhase(0, 1), RunPhase(1, 2), RunPhase(2, 3, 1), RunPhase(3)]
TURNS = {(0, 1): 1, (1, 2): 100, (2, 1): 99, (2, 3): 1, (3, END): 1}


@pytest.mark.parametrize("words", [17, 15, 12, 9])
def test_if_each_loop_fits_only_the_rows_beyond_the_first_filling_are_loaded(words):
    assert Overlays(LOOP, TURNS).reloaded_words([3, 5, 4, 5], words) == 17 - words


@pytest.mark.parametrize("excess", [1, 2, 4])
def test_a_loop_that_does_not_fit_reloads_only_the_words_that_its_phases_share(excess):
    reloaded = Overlays(LOOP, TURNS).reloaded_words([3, 5, 4, 5], 9 - excess)
    assert 199 * excess <= reloaded <= 199 * excess + 5 + 4 + 5
