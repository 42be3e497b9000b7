"""Imports point one way, and Ray and Optuna each have one door."""

import ast

from support import ROOT

LAYERS = ("userfiles", "arch_space", "neura", "dashboards", "dse")


def imports():
    for layer in LAYERS:
        for path in (ROOT / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    modules = (
                        [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                    )
                    yield from ((layer, path, module.split(".")[0]) for module in modules)


def test_no_package_imports_one_above_it():
    upward = [(path, name) for layer, path, name in imports() if name in LAYERS[LAYERS.index(layer) + 1 :]]
    assert upward == []


def test_one_module_of_dse_imports_ray_and_one_imports_optuna():
    for library in ("ray", "optuna"):
        users = {(layer, path) for layer, path, name in imports() if name == library}
        assert [layer for layer, _ in users] == ["dse"]
