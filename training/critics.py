"""The adversarial loss (Eq. 16): three patch critics on a pyramid, by least squares."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

MIN_SIDE = 128  # the smallest critic's last instance norm needs more than one position


def _build_critic() -> nn.Sequential:
    layers: list[nn.Module] = [nn.Conv2d(3, 64, 4, 2, 1), nn.LeakyReLU(0.2)]
    for inputs, outputs in pairwise((64, 128, 256, 512)):
        norm = nn.GroupNorm(outputs, outputs, affine=False)
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), norm, nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(512, 1, 3, padding=1))


class Critics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.critics = nn.ModuleList(_build_critic() for _ in range(3))

    def forward(self, pictures: Tensor, target: float) -> Tensor:
        """Return the LSGAN loss against `target`: 1 for art, and 0 for the network's results."""
        x, errors = (2 * pictures - 1).contiguous(memory_format=torch.channels_last), []
        for critic in self.critics:
            errors.append((critic(x).float() - target).square().mean())
            x = F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)
        return torch.stack(errors).mean()

    def losses(self, results: Tensor, art: Tensor) -> tuple[Tensor, Tensor]:
        """Return the network's loss and the critics'. Neither has a gradient for the other side."""
        frozen = {name: parameter.detach() for name, parameter in self.named_parameters()}
        return functional_call(self, frozen, (results, 1)), self(art, 1) + self(results.detach(), 0)
