"""One level of the decoder, which mirrors VGG."""

from torch import Tensor, nn

BLOCKS = (1, 1, 2, 1)  # at full size, 1/2, 1/4 and 1/8


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="replicate")


class Level(nn.Module):
    """Residual blocks, then a map to the next level's channels, or to RGB."""

    def __init__(self, blocks: int, width: int, outputs: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(
                _convolution(width, width), nn.ReLU(inplace=True), _convolution(width, width)
            )
            for _ in range(blocks)
        )
        self.out = nn.Conv2d(width, outputs, 1)

    def forward(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """Return the features before and after the output map."""
        for block in self.blocks:
            h = h + block(h)
        return h, self.out(h)
