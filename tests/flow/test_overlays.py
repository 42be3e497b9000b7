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
            memory[home : home + ii], loaded = [command.phase] * ii, loaded + ii * has_run
        else:
            assert memory[home : home + ii] == [command.phase] * ii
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


@pytest.mark.parametrize(("words", "loads"), [(15, 0), (12, 5), (9, 5 + 5), (6, None)])
def test_a_loop_that_fits_is_loaded_on_the_way_in(words, loads):
    sequence = [RunPhase(0, 1), RunPhase(1, 2), RunPhase(2, 3, 1), RunPhase(3)]
    transitions = {(0, 1): 1, (1, 2): 100, (2, 1): 99, (2, 3): 1, (3, END): 1}
    reloaded = Overlays(sequence, transitions).reloaded_words(
        [3, 4, 3, 5] if words > 9 else [3, 5, 4, 5], words
    )
    assert reloaded > 800 if loads is None else reloaded <= loads
