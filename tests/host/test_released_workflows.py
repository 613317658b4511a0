"""Workflows that were saved with each release."""

import json

import pytest
from support import RELEASES, release_and_name
from support.comfyui import node
from support.schemas import interface

NODES = {path.parent.name: json.loads(path.read_text()) for path in RELEASES.glob("*/nodes.json")}


@pytest.mark.parametrize(
    ("release", "name"), [(x, name) for x in sorted(NODES) for name in NODES[x]]
)
def test_a_node_has_its_released_inputs_and_outputs_first(host, release, name):
    now, then = interface(host.get(f"/object_info/{name}").json()[name]), NODES[release][name]
    assert now["required"] == then["required"]
    for part in ("widgets", "sockets", "outputs"):
        assert now[part][: len(then[part])] == then[part]


@pytest.mark.parametrize("path", sorted(RELEASES.glob("*/workflows/*")), ids=release_and_name)
def test_the_queue_accepts_a_released_workflow(host, path):
    graph = {"check": node("ProbeValidate", graph=path.read_text(encoding="utf-8"))}
    assert host.run(graph)["check"]["faults"] == []
