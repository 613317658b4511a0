"""What painting asks of a network, whichever its architecture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor, nn

from ...backbones.vgg import Vgg
from ...runtime.errors import InputError
from .code import StyleCode
from .normalisation import Statistics

MAX_PATCHES = 2048  # of a style, for attention and statistics
SIDE_MULTIPLE = 64  # a whole relu5_1 position at 3/4 of the size, and a patch at the smallest scale


class StyleNetwork(nn.Module, ABC):
    """The frozen VGG is shared, so it is passed in. Sides must divide by `SIDE_MULTIPLE`."""

    preset: ClassVar[str]
    config: Any  # a dataclass, which a checkpoint stores
    backbone: str

    def check_backbone(self, vgg: Vgg) -> None:
        if vgg.name != self.backbone:
            raise InputError(f"this SCIN model was trained with {self.backbone}, not {vgg.name}")

    def read_content(self, vgg: Vgg, pictures: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the first two arguments of `forward`: the pictures and their VGG features."""
        return pictures, vgg(pictures[:, :3], 5, replicate_padding=True)

    @abstractmethod
    def encode_style(self, vgg: Vgg, style: Tensor, visible: Tensor | None = None) -> StyleCode:
        """Encode pictures [B, 3, H, W]."""

    @abstractmethod
    def forward(
        self, content: Tensor, features: Sequence[Tensor], code: StyleCode, statistics: Statistics
    ) -> Tensor:
        """Stylize what `read_content` returned. The result is not clamped."""
