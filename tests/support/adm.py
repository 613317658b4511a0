"""An ADM with generated weights, as in tests/reference/adm_small.npz."""

import zlib

import numpy as np
import torch

from geodesic_style.fagstyle.priors.adm import ADMConfig, ADMPrior

SMALL = ADMConfig(base=64, widths=(64, 64, 128, 128, 256, 256))
TINY = ADMConfig(base=32, widths=(32, 32, 64), attention=(False, False, True), depth=1)


def draw(name, shape):
    normal = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.from_numpy(normal.astype(np.float32))


def generated_weights(config):
    with torch.device("meta"):
        shapes = {key: tensor.shape for key, tensor in ADMPrior(config).state_dict().items()}
    weights = {}
    for key, shape in shapes.items():
        n = draw(key, shape)
        if n.ndim > 1:
            weights[key] = n / n[0].numel() ** 0.5
        else:
            weights[key] = 0.1 * n + key.endswith("weight")
    return weights
