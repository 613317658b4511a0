"""OpenAI's ADM UNet (Dhariwal and Nichol 2021), with the attribute names of its weight files."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, takewhile
from typing import Literal

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from ...runtime.devices import to_device
from ...runtime.gradients import deterministic_attention
from .. import schedule
from .base import Estimate, Prior

HEAD_WIDTH = 64
FEATURE_BLOCKS = (0, 2, 5, 8, 11)
RESAMPLERS: dict[str, Callable[[Tensor], Tensor]] = {
    "same": lambda x: x,
    "down": partial(F.avg_pool2d, kernel_size=2),
    "up": partial(F.interpolate, scale_factor=2),
}


@dataclass(frozen=True)
class ADMConfig:
    """The defaults describe `256x256_diffusion_uncond.pt`."""

    base: int = 256
    widths: tuple[int, ...] = (256, 256, 512, 512, 1024, 1024)
    attention: tuple[bool, ...] = (False, False, False, True, True, True)
    depth: int = 2  # residual blocks a level

    @classmethod
    def from_shapes(cls, shapes: Mapping[str, torch.Size]) -> "ADMConfig":
        """Read the architecture off a state dict. Raises KeyError if it is not an ADM's."""
        # Of the output blocks, only the last of a level holds a second residual block.
        depth = min(
            int(key.split(".")[1])
            for key in shapes
            if key.startswith("output_blocks.") and "in_layers" in key and key.split(".")[2] != "0"
        )
        firsts = list(
            takewhile(
                lambda i: f"input_blocks.{i}.0.in_layers.2.bias" in shapes, count(1, depth + 1)
            )
        )
        return cls(
            base=shapes["time_embed.0.weight"][1],
            widths=tuple(shapes[f"input_blocks.{i}.0.in_layers.2.bias"][0] for i in firsts),
            attention=tuple(f"input_blocks.{i}.1.qkv.weight" in shapes for i in firsts),
            depth=depth,
        )


class ResBlock(nn.Module):
    def __init__(
        self, inputs: int, width: int, embedding: int, size: Literal["same", "down", "up"] = "same"
    ) -> None:
        super().__init__()
        self.size = size
        self.in_layers = nn.Sequential(
            nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, width, 3, padding=1)
        )
        self.emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(embedding, 2 * width))
        self.out_layers = nn.Sequential(  # the Identity stands where training had dropout
            nn.GroupNorm(32, width), nn.SiLU(), nn.Identity(), nn.Conv2d(width, width, 3, padding=1)
        )
        self.skip_connection = nn.Identity() if inputs == width else nn.Conv2d(inputs, width, 1)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        resample = RESAMPLERS[self.size]
        h = self.in_layers[2](resample(F.silu(self.in_layers[0](x))))
        scale, shift = self.emb_layers(time)[..., None, None].chunk(2, dim=1)
        h = self.out_layers[3](F.silu(self.out_layers[0](h) * (1 + scale) + shift))
        return self.skip_connection(resample(x)) + h


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, width)
        self.qkv = nn.Conv1d(width, 3 * width, 1)
        self.proj_out = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        # The "legacy" order of the published weights: heads are split before q, k and v.
        qkv = self.qkv(self.norm(x).flatten(2))
        q, k, v = rearrange(qkv, "b (head qkv d) n -> qkv b head n d", qkv=3, d=HEAD_WIDTH)
        with deterministic_attention(x):
            h = rearrange(F.scaled_dot_product_attention(q, k, v), "b head n d -> b (head d) n")
        return x + self.proj_out(h).view(x.shape)


class Stage(nn.ModuleList):
    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        for layer in self:
            x = layer(x, time) if isinstance(layer, ResBlock) else layer(x)
        return x


class ADMPrior(Prior):
    working_side = 256
    default_mode = "paper"

    def __init__(self, config: ADMConfig) -> None:
        super().__init__()
        self.config = config
        self.side_multiple = 2 ** (len(config.widths) - 1)
        self.bytes_per_pixel = 420 * config.base
        time = 4 * config.base
        self.time_embed = nn.Sequential(
            nn.Linear(config.base, time), nn.SiLU(), nn.Linear(time, time)
        )
        levels = list(enumerate(zip(config.widths, config.attention, strict=True)))

        def stage(inputs: int, width: int, attends: bool) -> Stage:
            return Stage([ResBlock(inputs, width, time), *([Attention(width)] if attends else [])])

        skips = [config.widths[0]]
        self.input_blocks = nn.ModuleList([Stage([nn.Conv2d(3, skips[0], 3, padding=1)])])
        for level, (width, attends) in levels:
            for _ in range(config.depth):
                self.input_blocks.append(stage(skips[-1], width, attends))
                skips.append(width)
            if level < len(levels) - 1:
                self.input_blocks.append(Stage([ResBlock(width, width, time, "down")]))
                skips.append(width)

        current = skips[-1]
        self.middle_block = stage(current, current, True)
        self.middle_block.append(ResBlock(current, current, time))

        self.output_blocks = nn.ModuleList()
        for level, (width, attends) in reversed(levels):
            for _ in range(config.depth + 1):
                block = stage(current + skips.pop(), width, attends)
                self.output_blocks.append(block)
                current = width
            if level > 0:
                block.append(ResBlock(width, width, time, "up"))
        self.out = nn.Sequential(
            nn.GroupNorm(32, current), nn.SiLU(), nn.Conv2d(current, 6, 3, padding=1)
        )

    def forward(self, noisy: Tensor, timestep: int) -> Tensor:
        """[B, 3, H, W] -> [B, 6, H, W]: the noise, then the variance's place in its range."""
        time = self._embed(timestep, noisy)
        skips = list(self._encode(noisy, time))
        h = self.middle_block(skips[-1], time)
        for block in self.output_blocks:
            h = block(torch.cat([h, skips.pop()], dim=1), time)
        return self.out(h)

    def _embed(self, timestep: int, like: Tensor) -> Tensor:
        half = self.config.base // 2
        phases = timestep * torch.exp(-math.log(10000) * to_device(range(half), like) / half)
        return self.time_embed(torch.cat([phases.cos(), phases.sin()])[None])

    def _encode(self, h: Tensor, time: Tensor) -> Iterator[Tensor]:
        for block in self.input_blocks:
            h = block(h, time)
            yield h

    def estimate(self, noisy: Tensor, timestep: int) -> Estimate:
        noise, variance = self(noisy, timestep).chunk(2, dim=1)
        return Estimate(schedule.clean_estimate(noisy, noise, timestep), (variance + 1) / 2)

    def features(self, picture: Tensor) -> list[Tensor]:
        outputs = islice(self._encode(picture, self._embed(0, picture)), max(FEATURE_BLOCKS) + 1)
        return [h for i, h in enumerate(outputs) if i in FEATURE_BLOCKS]
