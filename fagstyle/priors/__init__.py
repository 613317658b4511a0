"""The diffusion models that the samplers draw with."""

from pathlib import Path

from ...backbones.checkpoints import read_checkpoint
from ...backbones.store import Role
from ...backbones.weights import ASSETS, assemble, read_tensors, reading
from .adm import ADMConfig, ADMPrior
from .base import Prior
from .builtin import KIND, BuiltinConfig, BuiltinPrior

__all__ = ["BUILT_IN", "PRIOR", "Prior", "load_prior"]

BUILT_IN = ASSETS / "prior.safetensors"
REMEDY = (
    "A prior is a file from `geodesic-style train prior`, or 256x256_diffusion_uncond.pt "
    "(2,211,383,297 bytes, for research only) from https://github.com/openai/guided-diffusion. "
    "In ComfyUI it belongs in models/geodesic_style/."
)


def load_prior(path: str | Path = BUILT_IN) -> Prior:
    """Load one of the pack's own priors, or an unconditional ADM of any width and depth."""
    with reading(path := Path(path), "a prior", REMEDY):
        if own := read_checkpoint(path, KIND):
            config = BuiltinConfig(tuple(own.architecture["widths"]), own.architecture["embedding"])
            prior: Prior = assemble(lambda: BuiltinPrior(config), own.tensors)
        else:
            tensors = read_tensors(path)
            adm = ADMConfig.from_shapes({key: tensor.shape for key, tensor in tensors.items()})
            prior = assemble(lambda: ADMPrior(adm), tensors)
    vars(prior)["name"] = "built-in" if path == BUILT_IN else path.name
    return prior


PRIOR = Role("prior", "prior", Prior, load_prior, {"built-in": BUILT_IN})
