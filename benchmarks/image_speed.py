"""Time the starter and refinement at 512 px against their yardsticks, in one process on the CPU.

The starter's is an AdaIN network in the same precision: two VGG passes to relu4_1 and a mirrored
decoder. Refinement's is one forward and backward pass of VGG. With --float32 nothing uses
bfloat16, as on a processor that lacks it.
"""

import sys
import time
from collections.abc import Callable

import torch
from torch import nn

from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.imaging.examples import example
from geodesic_style.imaging.references import Reference
from geodesic_style.imaging.sizes import resize
from geodesic_style.runtime.devices import mixed_precision
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import load_scin

MIRROR = [(512, 256), (256, 256), (256, 256), (256, 128), (128, 128), (128, 64), (64, 64), (64, 3)]


def best(*works: Callable[[], object], rounds: int = 6) -> list[float]:
    """The shortest time of each, taken in turns."""
    times = torch.empty(rounds, len(works))
    for turn in range(rounds):
        for number, work in enumerate(works):
            began = time.perf_counter()
            work()
            times[turn, number] = time.perf_counter() - began
    return times.amin(0).tolist()


def main() -> None:
    if "--float32" in sys.argv:
        torch.cpu._is_avx512_bf16_supported = lambda: False
    vgg, network, photo = load_vgg(), load_scin(), example("astronaut")
    painting = resize(example("van-gogh-church"), (512, 512)).clamp(0, 1)
    decoder = nn.Sequential()
    for inputs, outputs in MIRROR:
        decoder.extend(
            [nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect"), nn.ReLU()]
        )
        if inputs == 2 * outputs:
            decoder.append(nn.Upsample(scale_factor=2))
    decoder.to(memory_format=torch.channels_last)

    @torch.no_grad()
    def adain() -> None:
        content, style = (vgg(picture, 4)[3] for picture in (photo, painting))
        deviation, mean = torch.std_mean(style, (2, 3), keepdim=True)
        own_deviation, own_mean = torch.std_mean(content, (2, 3), keepdim=True)
        with mixed_precision(photo.device):
            decoder((content - own_mean) / (own_deviation + 1e-5) * deviation + mean)

    def backward() -> None:
        vgg(photo.clone().requires_grad_(), 5)[4].sum().backward()

    ready = stylizer([Reference(painting)], network, vgg)
    yardstick, whole, encoded, one_pass = best(
        adain,
        lambda: stylizer([Reference(painting)], network, vgg)(photo),
        lambda: ready(photo),
        backward,
    )
    print(f"starter: {whole / yardstick:.2f} x AdaIN ({whole:.2f} s, {yardstick:.2f} s)")
    print(f"with the style encoded: {encoded / yardstick:.2f} x AdaIN")
    if "--refine" in sys.argv:
        draft, refine = ready(photo), refiner([Reference(painting)], vgg)
        (refined,) = best(lambda: refine(draft, originals=photo), rounds=1)
        print(f"refinement: {refined / one_pass:.0f} VGG passes ({refined:.0f} s)")


if __name__ == "__main__":
    main()
