"""A differentiable copy of a ComfyUI VAE's decoder."""

import copy
from typing import Any

import comfy.sd
import torch
from torch import Tensor, nn

from ..imaging.tiles import in_tiles
from ..runtime.errors import InputError

TILE, OVERLAP = 384, 64  # pixels
FLOATS_PER_PIXEL = 5000  # what the backward pass keeps of SD's VAE; a TAESD needs a tenth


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
            weights = {key: tensor.to("cpu", copy=True) for key, tensor in vae.get_sd().items()}
            private = comfy.sd.VAE(sd=weights, dtype=self.dtype)
            private.throw_exception_if_invalid()
            self.network = private.first_stage_model.to(self.dtype).requires_grad_(False)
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
        if self.takes_frames:
            return self.network.decode(planes[:, :, None])[:, :3, 0].float()
        return self.network.decode(planes)[:, :3].float()
