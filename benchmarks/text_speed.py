"""Time a default 512 px text run against the CLIP yardstick, in one process on the CPU.

The yardstick is 25 forward and backward passes of 18 pictures through open_clip's ViT-B/32 in
float32. With --float32 the run does without bfloat16, as on a processor that lacks it.
"""

import resource
import sys
import time

import torch

from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.restyle import restyle
from geodesic_style.imaging.examples import EXAMPLES
from geodesic_style.imaging.files import read_picture


def main() -> None:
    if "--float32" in sys.argv:
        torch.cpu._is_avx512_bf16_supported = lambda: False
    clip, vgg, prior = load_clip(), load_vgg(), load_prior()
    picture, guidance = read_picture(EXAMPLES["astronaut"]), text_guidance("Mosaic", clip, vgg)

    began = time.perf_counter()
    restyle(picture, guidance, prior)
    run = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB

    began = time.perf_counter()
    for _ in range(25):
        clip.net.encode_image(torch.rand(18, 3, 224, 224, requires_grad=True)).sum().backward()
    yardstick = time.perf_counter() - began
    print(f"{run / yardstick:.2f} x the yardstick ({run:.0f} s, {yardstick:.0f} s), {peak:.1f} GB")


if __name__ == "__main__":
    main()
