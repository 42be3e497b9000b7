"""A kernel's digest covers all that its result depends on, however the compiler or `main` reached it."""

from pathlib import Path

import pytest
from support.sources import checked, write

from neura.frontend.load import digest

SUM = "int kernel(int n, const int x[512]) { int s = N; for (int i = 0; i < n; i++) s += x[i]; return s; }\n"
READS = 'int read(void) { int n; fscanf(fopen("size", "r"), "%d", &n); return n; }\n'
HEAD = f"#include <stdio.h>\n{READS}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.c", f"const int N =\n#include <size>\n;\n{SUM}"),
        ("k.c", f'const int N =\n#include "lib/nested.h"\n;\n{SUM}'),
        ("k.c", f'const char t[] = {{\n#embed "size"\n}};\n#define N t[0]\n{SUM}'),
        ("k.c", f"{HEAD}#define N 0\n{SUM}int main() {{ int x[512] = {{1}}; return kernel(read(), x); }}"),
        ("k.cpp", f"{HEAD}int N = read();\n{SUM}"),
    ],
)
def test_a_file_that_is_reached_indirectly(name, text):
    Path("lib").mkdir()
    Path("lib/nested.h").write_text('#include "size"\n')
    Path("size").write_text("16")
    source = write(text, name=name)
    before = checked(source).digest
    assert digest(source) == before
    Path("size").write_text("512")
    assert digest(source) != before


def test_a_header_that_appears_earlier_on_the_path():
    for folder in ("first", "second"):
        Path(folder).mkdir()
    Path("second/n.h").write_text("#define N 1")
    source = write(f"#include <n.h>\n{SUM}", includes=(Path("first"), Path("second")))
    before = digest(source)
    Path("first/n.h").write_text("#define N 2")
    assert digest(source) != before


def test_where_main_keeps_its_data_does_not_count():
    text = """#include <assert.h>
        struct item { const char *name; int value; };
        int kernel(struct item *item) { assert(item); return item->value; }
        int main() { struct item item = {"five", 5}; return kernel(&item); }"""
    Path("elsewhere").mkdir()
    assert digest(write(text)) == digest(write(text, name="elsewhere/other.c"))
