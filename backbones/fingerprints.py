"""Telling one model's weights from another's, without reading them all."""

import hashlib

from torch import nn

SAMPLES = 4096  # of each tensor's values; training moves nearly all of them
# The weights that each release shipped. A test fails until new ones are added here.
SHIPPED = {
    "300ef8ba8ef5cf4c": "starter",
    "1a482b2d41ddba68": "starter",
    "9868af206472cd1a": "studio",
    "dfdbe4e6fff7dd8a": "built-in",
}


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


def identity(fingerprint: str) -> str:
    """Return what stored work knows a model by: its fingerprint, or a shipped model's name.

    So looks, half-done folders and training runs still open when a release ships new weights.
    """
    return SHIPPED.get(fingerprint, fingerprint)
