"""Our nodes against ComfyUI's own code, where a test needs a GPU, a flag or a rare model."""

import ctypes
import importlib
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import comfy.latent_formats
import comfy.model_management as management
import comfy.model_sampling
import comfy.sampler_helpers
import comfy.samplers
import comfy.sd
import torch
from comfy.k_diffusion import sampling as samplers
from comfy.model_patcher import ModelPatcher, create_model_options_clone
from comfy.taesd.taehv import TAEHV
from comfy.taesd.taesd import TAESD
from torch import nn

import nodes

GPU, CPU, MB = torch.device("meta"), torch.device("cpu"), 2**20


def ours(name):
    pack = nodes.NODE_CLASS_MAPPINGS["GeoStyleApplyGuidance"].__module__.rsplit(".", 2)[0]
    return importlib.import_module(f"{pack}.{name}")


def patch_of(decoder, prior, start=0.0, end=1.0):
    steering = SimpleNamespace(prior=prior, guidance=SimpleNamespace(models=[]))
    return ours("nodes.model_patch")._Patch(steering, decoder, start, end)


class Block(nn.Module):
    """100 MB of weights that take no memory, and only note where they are sent."""

    def __init__(self):
        super().__init__()
        self.weight, self.place = nn.Parameter(torch.zeros(1).expand(25 * MB), False), CPU
        self.bias = None

    def _apply(self, move):
        self.place = move(torch.empty(0)).device
        return self


def network(blocks, **attributes):
    model = nn.Sequential(*(Block() for _ in range(blocks)))
    vars(model).update(attributes)
    return model


def loaded(model):
    return 100 * sum(block.place == GPU for block in model)


@contextmanager
def card(megabytes, models, state="NORMAL_VRAM"):
    """An NVIDIA card under ComfyUI's memory manager."""

    def free(device=None, torch_free_too=False):
        room = (megabytes - sum(map(loaded, models))) * MB
        return (room, 0) if torch_free_too else room

    with patch.multiple(
        management,
        get_free_memory=free,
        get_torch_device=lambda: GPU,
        vram_state=management.VRAMState[state],
        current_loaded_models=[],
        MIN_WEIGHT_MEMORY_RATIO=0,
    ):
        yield


def loading(state, after_sampler):
    """The megabytes on the card of a network of 1000, for a node and then when room is short."""
    models, model = ours("nodes.models"), network(10)
    with card(2000, [model], state):
        if after_sampler:
            management.load_models_gpu([models.patcher_of(model)], 1000 * MB)
        models.STORE.prepare([model], 0)
        brought = loaded(model)
        management.free_memory(1200 * MB, GPU)
        return [brought, loaded(model)]


def sampling_on_a_tight_card(working_megabytes):
    """Megabytes on a card of 8000, once a sampler has loaded a model with chained patches."""
    unet = network(50, memory_required=lambda shape, **_: shape[0] * 600 * MB)
    for block in unet:
        block.comfy_cast_weights = False  # it can be streamed
    prior = network(6)
    decoders = [network(2, working_memory=each * MB) for each in working_megabytes]
    with card(8000, [unet, prior, *decoders]):
        model = ModelPatcher(unet, GPU, CPU)
        for decoder in decoders:
            patch_of(decoder, prior).attach(model)
        options = create_model_options_clone(model.model_options)
        comfy.sampler_helpers.prepare_model_patcher(model, {}, options)
        comfy.sampler_helpers.prepare_sampling(model, (1, 4, 8, 8), {}, options)
        return {"ours": sum(map(loaded, [prior, *decoders])), "model": loaded(unet)}


def steering(sampler, steps, scheduler="normal", flow=False, start=0.0, end=1.0):
    """How far a constant push moves a denoiser of Gaussian latents, and how often it is given."""
    kinds = comfy.model_sampling
    bases = (
        (kinds.ModelSamplingDiscreteFlow, kinds.CONST)
        if flow
        else (kinds.ModelSamplingDiscrete, kinds.EPS)
    )
    sampling, pushes = type("Sampling", bases, {})(), []
    inner = SimpleNamespace(model_sampling=sampling)
    inner.model_patcher = SimpleNamespace(get_model_object=lambda name: sampling)

    def model(x, sigma, model_options):
        signal = 1 - sigma if flow else 1
        clean = x * signal / (signal**2 + sigma**2)
        return comfy.samplers.cfg_function(inner, clean, clean.clone(), 1, x, sigma, model_options)

    model.inner_model = inner
    hooks = patch_of(nn.Linear(1, 1), nn.Identity(), start, end)
    hooks.steerer = lambda estimate, share: pushes.append(share) or estimate + share
    sigmas = comfy.samplers.calculate_sigmas(sampling, scheduler, steps)
    options = {
        "sampler_post_cfg_function": [hooks.after_cfg],
        "transformer_options": {"sample_sigmas": sigmas},
    }
    sample = getattr(samplers, f"sample_{sampler}")
    moved = sample(model, torch.zeros(1), sigmas, {"model_options": options}, disable=True)
    return {"moved": float(moved), "pushes": len(pushes)}


def tiny_vae(kind):
    """As Load VAE makes it, with random weights, and its model's latent format."""
    taef2 = kind == "taef2"
    random = torch.Generator().manual_seed(0)
    weights = {
        key: (
            torch.randn(x.shape, generator=random) / x[0].numel() ** 0.5
            if x.ndim > 1
            else torch.ones_like(x) / 2
        ).half()
        for key, x in (TAESD(latent_channels=128) if taef2 else TAEHV(16)).state_dict().items()
    }
    metadata = {"tae_latent_channels": 128} if taef2 else None
    vae = comfy.sd.VAE(weights, CPU, dtype=torch.float32, metadata=metadata)
    formats = comfy.latent_formats
    shape = (1, 128, 2, 2) if taef2 else (1, 16, 1, 4, 4)
    latent_format = formats.Flux2() if taef2 else formats.HunyuanVideo()
    return vae, latent_format, torch.randn(shape, generator=random)


def decoding(kind):
    """Our decoder against the VAE that it copies, which dynamic VRAM has had its hands on."""
    vae, latent_format, latent = tiny_vae(kind)
    theirs = vae.decode(latent_format.process_out(latent)).reshape(32, 32, 3).movedim(2, 0)
    for layer in vae.first_stage_model.modules():
        layer._v = layer._pin_state = ctypes.pointer(ctypes.c_int())
        layer.comfy_cast_weights = True
    decoder = ours("nodes.decoder").Decoder(vae, latent_format)
    with torch.inference_mode(False):
        picture = decoder(latent := latent.clone().requires_grad_())
        (gradient,) = torch.autograd.grad(picture.sum(), latent)
    error = ((picture[0] / 2 + 0.5).clamp(0, 1) - theirs.clamp(0, 1)).abs().max()
    handles = any(hasattr(layer, "_v") for layer in decoder.modules())
    return {"error": float(error), "gradient": float(gradient.norm()), "handles": handles}


def devices():
    """Where pictures end up if ComfyUI keeps intermediate results apart from the latent."""
    vae, latent_format, latent = tiny_vae("taehv")
    decoder = ours("nodes.decoder").Decoder(vae, latent_format).to(GPU)
    decode = decoder.network.decode
    with patch.object(management, "intermediate_device", lambda: GPU):
        decoder.network.decode = lambda x: torch.zeros(decode(x).shape)  # as without --gpu-only
        image = ours("nodes.sockets").to_image(torch.zeros(1, 3, 2, 2))
        return {"decoded": decoder(latent.to(GPU)).device.type, "image": image.device.type}


def mask_of_faces():
    """Where Find Faces leaves its mask under --gpu-only."""
    faces = ours("nodes.faces")
    with patch.object(management, "intermediate_device", lambda: GPU), patch.object(faces, "ui"):
        return faces.FindFaces.execute(torch.zeros(1, 32, 32, 3)).result[0].device.type


def bfloat16(force_fp32):
    """Whether our networks use bfloat16 on a card that has it."""
    with (
        patch.multiple(management, FORCE_FP32=force_fp32, cpu_state=management.CPUState.GPU),
        patch("torch.cuda.get_device_properties", lambda _: SimpleNamespace(major=8)),
        patch("torch.cuda.is_bf16_supported", lambda **_: True),
        patch("torch.autocast", lambda *_, enabled: enabled),
    ):
        return ours("runtime.devices").mixed_precision(torch.device("cuda"))


def download(role, model):
    """A loader's download of three bytes, which the user cancels after the first."""

    def find(file, folders, progress):
        for done in (1, 2, 3):
            progress(done, 3)
            management.interrupt_current_processing()

    models, published = ours("nodes.models"), ours("backbones.weights").HubFile
    with (
        patch.object(published, "find", find),
        patch.object(ours("backbones.store"), "_loaded", {}),
    ):
        models.STORE.get(ours("api.specs").ROLES[role], model)


def models_folder(parent):
    """Start the pack's models module afresh, in a ComfyUI whose models are in `parent`."""
    spec = ours("nodes.models").__spec__
    with patch.multiple("folder_paths", models_dir=parent, folder_names_and_paths={}):
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
