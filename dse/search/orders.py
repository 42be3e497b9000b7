"""Walks over a space that depend on nothing but the space and a seed."""

from collections.abc import Container, Iterator
from random import Random

from dse.experiment.space import Point, Space


def in_grid_order(space: Space) -> Iterator[Point]:
    return map(space.point_at, range(space.size))


def shuffled(space: Space, seed: int) -> Iterator[Point]:
    """Every point once. A Fisher-Yates shuffle that stores only what it has moved."""
    random, size = Random(seed), space.size
    moved: dict[int, int] = {}
    for done in range(size):
        pick = random.randrange(done, size)
        yield space.point_at(moved.get(pick, pick))
        moved[pick] = moved.pop(done, done)


def neighbour(space: Space, point: Point, random: Random) -> Point:
    """Differs on one axis. Along numbers, short steps are likelier than long ones."""
    axis = random.randrange(len(point))
    length, at = space.shape[axis], point[axis]
    if space.ordered[axis]:
        step = int(length ** random.random())
        up = at == 0 or (at < length - 1 and random.random() < 0.5)
        moved = min(at + step, length - 1) if up else max(at - step, 0)
    else:
        moved = (at + random.randrange(1, length)) % length
    return (*point[:axis], moved, *point[axis + 1 :])


def nearby(space: Space, point: Point, taken: Container[Point], random: Random) -> Point:
    """A point that is not taken, by a random walk from this one. There must be one."""
    while point in taken:
        point = neighbour(space, point, random)
    return point
