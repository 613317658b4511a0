"""Telling one model's weights from another's, without reading them all."""

import hashlib

from torch import nn

SAMPLES = 4096  # of each tensor's values; training moves nearly all of them


def fingerprint(model: nn.Module) -> str:
    """16 hex digits, the same for the same weights from any file format and on any device.

    Saved looks hold it, so what it reads must never change.
    """
    digest = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        sample = tensor.flatten()[:: tensor.numel() // SAMPLES | 1]
        digest.update(f"{name}{list(tensor.shape)}".encode())
        digest.update(sample.cpu().float().numpy().astype("<f4").tobytes())
    return digest.hexdigest()[:16]
