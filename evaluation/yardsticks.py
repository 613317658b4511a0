"""What the benchmarks compare with. Each is a function to time."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..backbones.clip import SIDE, Clip
from ..backbones.vgg import Vgg
from ..runtime.devices import conv_layout, device_of, mixed_precision

DECODER = [(512, 256), (256, 256), (256, 256), (256, 128), (128, 128), (128, 64), (64, 64), (64, 3)]
Work = Callable[[], object]


def adain(vgg: Vgg, photo: Tensor, painting: Tensor) -> Work:
    """AdaIN, in SCIN's precision: two VGG passes to relu4_1 and a mirrored decoder."""
    decoder, device = nn.Sequential(), device_of(vgg)
    for inputs, outputs in DECODER:
        decoder.append(nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"))
        decoder.append(nn.ReLU(inplace=True))
        if inputs == 2 * outputs:
            decoder.append(nn.Upsample(scale_factor=2))
    decoder.to(device).to(memory_format=torch.channels_last)

    @torch.no_grad()
    def run() -> None:
        content, style = (vgg(picture.to(device), 4)[3] for picture in (photo, painting))
        deviation, mean = torch.std_mean(style, (2, 3), keepdim=True)
        with mixed_precision(device):
            decoder(nn.functional.instance_norm(content) * deviation + mean)

    return run


def vgg_pass(vgg: Vgg, photo: Tensor) -> Work:
    """All of VGG's convolutions and their gradient, in refinement's precision."""
    leaf = conv_layout(photo.to(device_of(vgg))).clone().requires_grad_()

    def run() -> None:
        with mixed_precision(leaf.device):
            total = vgg.features(leaf).sum()
        total.backward()

    return run


def clip_pass(clip: Clip) -> Work:
    """18 views and their gradient, through open_clip as it comes: in float32."""
    views = torch.rand(18, 3, SIDE, SIDE, device=device_of(clip), requires_grad=True)
    return lambda: clip.net.encode_image(views).sum().backward()
