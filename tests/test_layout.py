"""Imports point one way at every level, names are used once, and Ray and Optuna each have one door."""

import ast
from collections import Counter, defaultdict
from functools import cache

import networkx as nx
from support import ROOT

LAYERS = ("userfiles", "arch_space", "neura", "dashboards", "dse")


@cache
def modules():
    paths = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))
    return {path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_bytes()) for path in paths}


def imports():
    """Each importing module and what it imports, also within functions and for annotations."""
    for importer, tree in modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((importer, tuple(alias.name.split("."))) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((importer, (*node.module.split("."), alias.name)) for alias in node.names)


def test_no_package_imports_one_above_it():
    above = {layer: LAYERS[number + 1 :] for number, layer in enumerate(LAYERS)}
    assert [(importer, name) for importer, name in imports() if name[0] in above[importer[0]]] == []


def test_the_members_of_no_package_import_each_other_in_a_cycle():
    known = {module[:length] for module in modules() for length in range(1, len(module) + 1)}
    graphs = defaultdict(nx.DiGraph)
    for importer, name in imports():
        level = next((n for n, pair in enumerate(zip(importer, name, strict=False)) if pair[0] != pair[1]), 0)
        if level:
            graphs[importer[:level]].add_edge(
                importer[level], name[level] if name[: level + 1] in known else "__init__"
            )
    assert {package: cycle for package, graph in graphs.items() for cycle in nx.simple_cycles(graph)} == {}


def test_one_module_of_dse_imports_ray_and_one_imports_optuna():
    for library in ("ray", "optuna"):
        users = {importer for importer, name in imports() if name[0] == library}
        assert [importer[0] for importer in users] == ["dse"]


def test_no_class_name_is_used_twice():
    classes = (node for tree in modules().values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(node.name for node in classes).items() if count > 1] == []
