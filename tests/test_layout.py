"""The rules that keep the pack loadable from any folder, and usable without ComfyUI."""

import ast
import pkgutil
import re

import pytest
from support import ROOT

LAYERS = [
    "nodes",
    "cli",
    "evaluation",
    "api",
    "batch",
    "training",
    "analogy",
    "fagstyle",
    "scin_transfer",
    "strokes",
    "grading",
    "pipeline",
    "backbones",
    "imaging",
    "settings",
    "runtime",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_are_relative_and_point_down(layer):
    for path in (ROOT / layer).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                assert node.module.split(".")[0] in LAYERS[LAYERS.index(layer) :], path
            elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                name = getattr(node, "module", node.names[0].name)
                assert not name.startswith("geodesic_style"), path
                assert layer == "nodes" or not name.startswith(("comfy", "folder_paths")), path


def test_the_manual_names_each_equations_function():
    tables = (ROOT / "docs/departures.md").read_text(encoding="utf-8").split("| FAGStyle |")[1]
    for prefix, table in zip(("fagstyle.", ""), tables.split("| SCIN |"), strict=True):
        names = re.findall(r"`(\w+\.[\w.]+)`", table)
        assert len(names) > 10
        assert all(pkgutil.resolve_name(f"geodesic_style.{prefix}{name}") for name in names)


def test_every_package_is_in_the_distribution():
    listed = set(
        re.findall(r'"geodesic_style\.([a-z_.]+)",', (ROOT / "pyproject.toml").read_text())
    )
    found = (path.parent for layer in LAYERS for path in (ROOT / layer).rglob("__init__.py"))
    assert listed == {"assets", *(".".join(path.relative_to(ROOT).parts) for path in found)}
