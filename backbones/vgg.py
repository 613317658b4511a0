"""The convolutional part of VGG, as a feature extractor."""

from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models import vgg

from ..imaging.colour.spaces import normalise
from ..runtime.devices import mixed_precision
from ..runtime.progress import Downloading
from .weights import HubFile, assemble, locate, read_tensors, reading

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
MODELS = {
    f"VGG-{depth}": HubFile(
        f"VGG-{depth}", f"timm/vgg{depth}.tv_in1k", "model.safetensors", revision, "features."
    )
    for depth, revision in ((16, "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"), (19, "main"))
}
DEFAULT = "VGG-16"
CHANNELS = (64, 128, 256, 512, 512)  # of relu1_1 to relu5_1
STRIDE = 16  # of relu5_1


class Vgg(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.name = f"VGG-{depth}"
        self.features = vgg.make_layers(vgg.cfgs[{16: "D", 19: "E"}[depth]])

    def forward(
        self,
        pictures: Tensor,
        levels: int,
        *,
        replicate_padding: bool = False,
        antialias: bool = False,
    ) -> list[Tensor]:
        """relu1_1 to relu<levels>_1 of pictures [B, 3, H, W] in 0..1, in the device's precision.

        `replicate_padding` replaces VGG's zero padding, which it would see as a frame.
        With `antialias`, features follow a picture that moves by less than their stride.
        """
        h = normalise(pictures, MEAN, DEVIATION).contiguous(memory_format=torch.channels_last)
        taps: list[Tensor] = []
        level = 1
        with mixed_precision(pictures.device):
            for layer in self.features:
                if replicate_padding and isinstance(layer, nn.Conv2d):
                    h = F.conv2d(F.pad(h, [1] * 4, "replicate"), layer.weight, layer.bias)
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
    """The maximum of every 2x2 block, blurred before every other one is dropped (Zhang 2019)."""
    h = torch.maximum(h[:, :, 1:], h[:, :, :-1])
    h = F.pad(torch.maximum(h[..., 1:], h[..., :-1]), [1] * 4, "replicate")
    h = torch.lerp(h[:, :, :-2:2], h[:, :, 2::2], 0.5).lerp_(h[:, :, 1:-1:2], 0.5)
    return torch.lerp(h[..., :-2:2], h[..., 2::2], 0.5).lerp_(h[..., 1:-1:2], 0.5)


def load_vgg(
    name: str | Path = DEFAULT, folders: Sequence[Path] = (), progress: Downloading | None = None
) -> Vgg:
    """A model of `MODELS`, looked for in `folders` before the hub, or a file of such weights."""
    path, remedy = locate(MODELS, name, folders, progress)
    with reading(path, "VGG-16 or VGG-19 in timm's or torchvision's format", remedy):
        tensors = {key: t for key, t in read_tensors(path).items() if key.startswith("features.")}
        model = assemble(lambda: Vgg(19 if "features.34.weight" in tensors else 16), tensors)
        return model.to(memory_format=torch.channels_last)
