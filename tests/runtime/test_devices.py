from types import SimpleNamespace

import pytest
import torch

from geodesic_style.runtime.devices import mixed_precision


@pytest.mark.parametrize(
    ("amd", "major", "native"),
    [
        (None, 7, False),
        (None, 8, True),
        ("gfx1030", 10, False),
        ("gfx906:xnack-", 9, False),
        ("gfx90a", 9, True),
        ("gfx1100", 11, True),
    ],
)
def test_a_gpu_runs_bfloat16_only_if_it_has_it(monkeypatch, amd, major, native):
    card = SimpleNamespace(major=major, gcnArchName=amd)
    monkeypatch.setattr(torch.version, "hip", amd and "6.2")
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    monkeypatch.setattr(torch, "autocast", lambda *_, enabled: enabled)
    assert mixed_precision(torch.device("cuda")) == native
