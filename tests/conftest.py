import pytest

from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.scin_transfer.weights import load_scin


@pytest.fixture(scope="session")
def clip():
    return load_clip()


@pytest.fixture(scope="session")
def vgg():
    return load_vgg()


@pytest.fixture(scope="session")
def prior():
    return load_prior()


@pytest.fixture(scope="session")
def scin():
    return load_scin()
