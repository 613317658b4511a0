"""Workflows that were saved with 0.1.0."""

import json

import pytest
from support import RELEASED
from support.comfyui import node
from support.schemas import interface

NODES = json.loads((RELEASED / "nodes.json").read_text())


@pytest.mark.parametrize("name", NODES)
def test_a_node_has_its_released_inputs_and_outputs_first(host, name):
    now, then = interface(host.get(f"/object_info/{name}").json()[name]), NODES[name]
    assert now["required"] == then["required"]
    for part in ("widgets", "sockets", "outputs"):
        assert now[part][: len(then[part])] == then[part]


@pytest.mark.parametrize("path", sorted(RELEASED.glob("workflows/*")), ids=lambda path: path.stem)
def test_the_queue_accepts_a_released_workflow(host, path):
    graph = {"check": node("ProbeValidate", graph=path.read_text(encoding="utf-8"))}
    assert host.run(graph)["check"]["faults"] == []
