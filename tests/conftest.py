import os

import pytest
import torch

from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.store import DINO, ModelStore
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.scin_transfer.weights import STARTER, load_scin


def pytest_configure():
    if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
        torch.set_num_threads(threads := max(1, torch.get_num_threads() // int(workers)))
        os.environ["OMP_NUM_THREADS"] = str(threads)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark what needs downloads. One worker takes the server, and each file stays together."""
    for item in items:
        if item.path.parent.name == "host" or {"clip", "vgg", "dino"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.models)
        group = "host" if item.path.parent.name == "host" else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def clip():
    return load_clip()


@pytest.fixture(scope="session")
def vgg(dino):
    """Pipelines that are given only a VGG share the session's DINOv2, while it lives."""
    return load_vgg()


@pytest.fixture(scope="session")
def dino():
    return ModelStore(torch.device("cpu")).get(DINO)


@pytest.fixture(scope="session")
def prior():
    return load_prior()


@pytest.fixture(scope="session")
def scin():
    return load_scin(STARTER)


@pytest.fixture(scope="session")
def studio():
    return load_scin()
