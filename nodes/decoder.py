"""A differentiable copy of a ComfyUI VAE's decoder."""

import copy
import re
from typing import Any

import comfy.sd
import torch
from torch import Tensor, nn

from ..imaging.tiles import in_tiles
from ..runtime.errors import InputError

TILE, OVERLAP = 384, 64  # pixels
FLOATS_PER_PIXEL = 5000  # what the backward pass keeps of SD's VAE; a TAESD needs a tenth
LOADING_STATE = re.compile(  # what ComfyUI's loaders leave on a layer, dynamic VRAM's included
    r"(prev_)?comfy_.*|(weight|bias)(_lowvram)?_function|_(v|pins?|prefetch)(_.*)?"
    r"|dynamic_(vbars|pins)"
)


def _unloaded_copy(part: Any) -> Any:
    """A network with tensors of its own, on the CPU. `deepcopy` would copy allocator handles."""
    if isinstance(part, nn.Module):
        twin = object.__new__(type(part))
        state = {key: x for key, x in vars(part).items() if not LOADING_STATE.fullmatch(key)}
        vars(twin).update(_unloaded_copy(state))
        return twin
    if isinstance(part, dict):
        return type(part)({key: _unloaded_copy(x) for key, x in part.items()})
    if isinstance(part, Tensor):
        own = part.detach().to("cpu", copy=True)
        return nn.Parameter(own, requires_grad=False) if isinstance(part, nn.Parameter) else own
    return part


class Decoder(nn.Module):
    """The user's VAE holds inference tensors, which autograd refuses, so this one is private."""

    def __init__(self, vae: comfy.sd.VAE, latent_format: Any) -> None:
        super().__init__()
        vae.throw_exception_if_invalid()
        if vae.latent_channels != latent_format.latent_channels:
            raise InputError(
                f"this VAE decodes {vae.latent_channels} latent channels, and the model makes "
                f"{latent_format.latent_channels}: use the VAE or TAESD that belongs to the model"
            )
        self.dtype, self.takes_frames = vae.vae_dtype, vae.latent_dim == 3
        self.compression = round(vae.spacial_compression_decode())
        self.is_signed = bool(vae.process_output(torch.zeros(1)) > 0)  # -1..1, or else 0..1
        with torch.inference_mode(False):
            self.network = _unloaded_copy(vae.first_stage_model).to(self.dtype)
            self.latent_format = copy.deepcopy(latent_format)

    @property
    def working_memory(self) -> int:
        return TILE**2 * FLOATS_PER_PIXEL * self.dtype.itemsize

    def forward(self, latent: Tensor) -> Tensor:
        """One latent in the model's scale, [1, C, (1,) H, W] -> [1, 3, H', W'] in -1..1."""
        if latent.ndim == 5 and latent.shape[2] > 1:
            raise InputError("Apply FAGS Guidance steers single pictures, and this is a video")
        latent = self.latent_format.process_out(latent).to(self.dtype)
        planes = latent.reshape(1, -1, *latent.shape[-2:])
        tile, overlap = (max(1, side // self.compression) for side in (TILE, OVERLAP))
        picture = in_tiles(self._decode, planes, tile, overlap)
        return picture if self.is_signed else picture * 2 - 1

    def _decode(self, planes: Tensor) -> Tensor:
        decoded = self.network.decode(planes[:, :, None] if self.takes_frames else planes)
        picture = decoded[:, :3, 0] if self.takes_frames else decoded[:, :3]
        return picture.to(planes.device, torch.float32)  # video TAEs leave theirs on the CPU
