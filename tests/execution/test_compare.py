import numpy as np
import pytest

from neura.execution.compare import difference
from neura.state import State


def floats(*numbers):
    return State((np.array(numbers, np.float32),))


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        (floats(1, np.nan), floats(1, -np.nan), None),
        (floats(1, 0.0), floats(1, -0.0), "argument 0[1] is -0.0, not 0.0"),
        (
            floats(1, 2, 3),
            floats(1.0000001, 2, np.nan),
            "argument 0[0] is 1.0000001, not 1.0 (2 of 3 elements differ)",
        ),
        (floats(1), floats(1, 2), "argument 0 holds 2 of float32, not 1 of float32"),
        (floats(1), State(()), "there are 0 arguments, not 1"),
        (State((), {}, np.array(3)), State((), {}, np.array(4)), "the return value is 4, not 3"),
        (State((), {}, np.array(3)), State(()), "the return value is missing"),
        (State((), {"g": np.array([1])}), State((), {"g": np.array([2])}), "global 'g'[0] is 2, not 1"),
    ],
)
def test_the_first_difference_is_named(expected, actual, message):
    assert difference(expected, actual) == message


def test_a_tolerance_follows_the_buffers_magnitude_and_spares_only_floats():
    assert difference(floats(100, 0, np.inf), floats(100.005, 0.005, np.inf), 1e-4) is None
    assert difference(floats(100, 0, np.inf), floats(100, 0.02, np.inf), 1e-4)
    assert difference(State((np.array([10**6]),)), State((np.array([10**6 + 1]),)), 1e-4)


def test_structs_compare_member_by_member():
    def structs(*rows):
        return State((np.array(list(rows), [("at0", np.float32, (1,)), ("at4", np.int32, (1,))]),))

    assert difference(structs((np.nan, 1)), structs((-np.nan, 1))) is None
    assert (
        difference(structs((0, 1), (2, 3)), structs((0, 1), (2, 4))) == "argument 0[1], member 1, is 4, not 3"
    )
