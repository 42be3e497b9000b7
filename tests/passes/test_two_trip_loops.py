from support.sources import load

from neura.passes.phases.loop_forest import constant_indices, cycles_in, forest_of, successors_of


def test_a_loop_of_two_iterations_is_counted_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = load("""
        void kernel(int a[9][16]) {
          for (int i = 7; i > 1; i -= 4) for (int j = 0; j < 16; j++) a[i][j] += 3 * i;
        }
    """)
    function = kernel.function
    counted = constant_indices(function, cycles_in(forest_of(successors_of(function))))
    assert sorted(len(values) for _, values in counted.values()) == [2, 16]
