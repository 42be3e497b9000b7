"""Pointers kept in memory, and memory from `malloc`. Each kernel also runs on the array."""

import pytest
from support.sources import checked, message, write

from arch_space.build import build_array
from neura import flow
from neura.frontend.inputs import state_json
from neura.options import CompileOptions, MapOptions

ROWS = """int kernel(int n, int **rows) {
    int s = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) s += rows[i][j] * (i + 1); return s; }"""
NODE = "struct node { int value; struct node *next; };\n"


def returned(text, args=None, **options):
    source = write(f"#include <stdlib.h>\n{text}", args, **options)
    row = flow.run(source, build_array(), CompileOptions(unroll=1), MapOptions()).evaluation
    assert (row.status, row.message) == ("ok", "")
    return state_json(checked(source).expected)["return"]


def test_rows_from_a_file_from_main_and_from_a_seed():
    assert returned(ROWS, [2, [[1, 2], [3, 4, 5]]]) == 17
    main = "int main() { int a[] = {1, 2}, *b = calloc(2, 4), *rows[] = {a, b}; b[1] = 7; kernel(2, rows); }"
    assert returned(ROWS + main) == 17
    assert returned(f"// inputs: n=3 rows=2\n{ROWS}") == 36


def test_a_list_that_the_kernel_reverses():
    text = """struct node *head;
        int kernel(void) {
          struct node *done = 0; int digits = 0;
          while (head) { struct node *n = head; head = n->next; n->next = done; done = n; }
          for (head = done; done; done = done->next) digits = 10 * digits + done->value;
          return digits; }
        int main() { for (int i = 1; i < 5; i++) { struct node *n = malloc(sizeof *n);
                                                   *n = (struct node){i, head}; head = n; } kernel(); }"""
    assert returned(NODE + text) == 1234


def test_pointers_that_lead_back_into_an_argument():
    text = """int kernel(struct node *n) { n->value = 5; n->next->next->value++;
                                           return n->value + n->next->value; }
        int main() { struct node ring[2] = {{10, ring + 1}, {20, ring}}; kernel(ring + 1); }"""
    assert returned(NODE + text) == 16


def test_global_pointers_that_change_places():
    text = """int a[3] = {1, 2, 3}, b[4], *from = a, *to = b + 1;
        int kernel(int n) { while (n--) { for (int i = 0; i < 3; i++) to[i] = from[2 - i] * 2;
                                          int *old = from; from = to; to = old; }
                            return *from + (from - b); }"""
    assert returned(text, [3]) == 25


@pytest.mark.parametrize(
    ("name", "allocate", "release"),
    [("k.c", "malloc(8 * sizeof *t)", "free(t)"), ("k.cpp", "new int[8]", "delete[] t")],
)
def test_memory_of_a_fixed_size(name, allocate, release):
    text = f"""int kernel(int n) {{ int *t = {allocate}; if (!t) return -1;
                 for (int i = 0; i < n; i++) t[i] = i * i;
                 int s = t[n - 1] + t[n]; {release}; return s; }}"""
    assert returned(text, [5], name=name) == 16


def test_blocks_that_a_loop_allocates_and_keeps():
    text = """int *rows[4];
        int kernel(int n) { for (int i = 0; i < n; i++) { rows[i] = malloc(12); rows[i][1] = i + 1; }
                            return 10 * rows[0][1] + rows[n - 1][1]; }"""
    assert returned(text, [3]) == 13
    assert (
        max(
            len(data.data)
            for data in checked(write(f"#include <stdlib.h>\n{text}", [3])).function.globals.values()
        )
        == 48
    )


def test_a_linked_structure_cannot_be_generated():
    assert message(NODE + "int kernel(struct node *n) { return n->next->value; }") == (
        "k.c: 'n' is a linked structure, which only the program's main can build"
    )


def test_rows_of_a_local_matrix_do_not_alias_other_buffers():
    source = write("""#include <stdlib.h>
        void kernel(const int a[1024], const int order[32], int sums[32]) {
          int *data = malloc(4096), *rows[32];
          for (int i = 0; i < 1024; i++) data[i] = a[i] * 3;
          for (int i = 0; i < 32; i++) rows[order[i] & 31] = rows[i] = data + 32 * i;
          for (int i = 0; i < 32; i++) for (int j = 0; j < 32; j++) sums[j] += rows[i][j];
        }""")
    row = flow.run(source, build_array()).evaluation
    # Were each load of a row to wait for the store before it, the last nest would take 3 cycles an element.
    assert row.verified and row.cycles < 2 * 1024
