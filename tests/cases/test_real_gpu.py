"""These run where there is a CUDA card."""

import pytest
import torch
from support.gpu import CUDA
from support.gpu_cases import CASES, PHOTO
from support.pictures import difference

from geodesic_style.api.specs import ROLES
from geodesic_style.backbones.store import ModelStore

no_card = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
pytestmark = [pytest.mark.models, no_card]


@pytest.fixture(scope="module")
def models():
    return [ModelStore(CUDA).get(role) for role in ROLES.values()]


@pytest.mark.parametrize("case", CASES)
def test_a_rerun_on_the_card_gives_the_same_picture(case, models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = CASES[case](), CASES[case]()
    assert first.is_cpu and first.isfinite().all()
    assert first.shape != PHOTO.shape or difference(first, PHOTO) > 0.001
    assert first.equal(second), f"they differ by {255 * (first - second).abs().mean()} levels"
