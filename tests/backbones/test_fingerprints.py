from copy import deepcopy

import torch

from geodesic_style.backbones.fingerprints import fingerprint, identity


def test_a_fingerprint_follows_the_weights_and_not_their_layout_in_memory(vgg):
    copy = deepcopy(vgg).to(memory_format=torch.contiguous_format)
    assert fingerprint(copy) == fingerprint(vgg)
    copy.features[-3].weight.mul_(1.0001)
    assert fingerprint(copy) != fingerprint(vgg)


def test_the_fingerprint_that_saved_looks_hold_stays_the_same(vgg):
    assert fingerprint(vgg) == "6be3eb09cd294f7a"


def test_the_weights_that_ship_are_known_by_name(studio, scin, prior):
    """New ones must be added to `SHIPPED`, or what users stored would no longer open."""
    names = [identity(fingerprint(model)) for model in (studio, scin, prior)]
    assert names == ["studio", "starter", "built-in"]
