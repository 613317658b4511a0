"""The convolutional part of VGG, as a feature extractor."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour.spaces import normalise
from ..imaging.sizes import pad_replicate
from ..runtime.devices import contiguous_if_mps, conv_layout, mixed_precision
from ..runtime.progress import Downloading
from .downloads import HubFile
from .weights import assemble, locate, read_tensors, reading

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODELS = {
    f"VGG-{depth}": HubFile(
        f"VGG-{depth}", f"timm/vgg{depth}.tv_in1k", "model.safetensors", revision, "features."
    )
    for depth, revision in ((16, "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"), (19, "main"))
}
DEFAULT = "VGG-16"
CHANNELS = (64, 128, 256, 512, 512)  # of relu1_1 to relu5_1
CONVOLUTIONS = {16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}  # at each of those levels
STRIDE = 16  # of relu5_1


class Vgg(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.name = f"VGG-{depth}"
        self.features, inputs = nn.Sequential(), 3
        for width, count in zip(CHANNELS, CONVOLUTIONS[depth], strict=True):
            for _ in range(count):
                self.features.extend([nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU(True)])
                inputs = width
            self.features.append(nn.MaxPool2d(2))

    def forward(
        self,
        pictures: Tensor,
        levels: int,
        *,
        replicate_padding: bool = False,
        antialias: bool = False,
    ) -> list[Tensor]:
        """Extract relu1_1 to relu<levels>_1 of [B, 3, H, W] in 0..1, in the device's precision.

        `replicate_padding` replaces VGG's zero padding, which it would see as a frame.
        With `antialias`, features follow a picture that moves by less than their stride.
        """
        h = conv_layout(normalise(pictures, MEAN, DEVIATION))
        taps: list[Tensor] = []
        level = 1
        with mixed_precision(pictures.device):
            for layer in self.features:
                if isinstance(layer, nn.Conv2d):
                    h, zeros = (pad_replicate(h, [1] * 4), 0) if replicate_padding else (h, 1)
                    h = F.conv2d(h, conv_layout(layer.weight), layer.bias, padding=zeros)
                    h = contiguous_if_mps(h)
                elif antialias and isinstance(layer, nn.MaxPool2d):
                    h = _blurred_max_pool(h)
                else:
                    h = layer(h)
                level += isinstance(layer, nn.MaxPool2d)
                if isinstance(layer, nn.ReLU) and len(taps) < level:
                    taps.append(h)
                    if level == levels:
                        break
        return taps


def _blurred_max_pool(h: Tensor) -> Tensor:
    """Take the maximum of every 2x2 block, and blur before subsampling (Zhang 2019)."""
    h = torch.maximum(h[:, :, 1:], h[:, :, :-1])
    h = pad_replicate(torch.maximum(h[..., 1:], h[..., :-1]), [1] * 4)
    h = torch.lerp(h[:, :, :-2:2], h[:, :, 2::2], 0.5).lerp_(h[:, :, 1:-1:2], 0.5)
    return torch.lerp(h[..., :-2:2], h[..., 2::2], 0.5).lerp_(h[..., 1:-1:2], 0.5)


def load_vgg(
    name: str | Path = DEFAULT, folders: Sequence[Path] = (), progress: Downloading | None = None
) -> Vgg:
    """Load one of `MODELS` from `folders` or the hub, or else a file of such weights."""
    path, remedy = locate(MODELS, name, folders, progress)
    with reading(path, "VGG-16 or VGG-19 in timm's or torchvision's format", remedy):
        tensors = {key: t for key, t in read_tensors(path).items() if key.startswith("features.")}
        model = assemble(lambda: Vgg(19 if "features.34.weight" in tensors else 16), tensors)
        return model.to(memory_format=torch.channels_last)
