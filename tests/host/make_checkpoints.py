"""Write tiny checkpoints of ComfyUI's architectures, with random weights, into a models folder.

Run with ComfyUI on the path: make_checkpoints.py MODELS_FOLDER
"""

import sys
from pathlib import Path

import torch
from comfy.cli_args import args
from safetensors.torch import save_file

args.cpu = True  # before anything looks for a GPU

import comfy.ops  # noqa: E402
from comfy.cldm.cldm import ControlNet  # noqa: E402
from comfy.ldm.models.autoencoder import AutoencoderKL  # noqa: E402
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel  # noqa: E402
from comfy.ldm.wan.model import WanModel  # noqa: E402
from comfy.ldm.wan.vae import WanVAE  # noqa: E402
from comfy.sd1_clip import SDClipModel  # noqa: E402
from comfy.taesd.taesd import TAESD  # noqa: E402

SD = {
    "image_size": 32,
    "in_channels": 4,
    "model_channels": 320,
    "num_res_blocks": [1],
    "channel_mult": [1],
    "num_heads": 8,
    "use_spatial_transformer": True,
    "transformer_depth": [1],
    "transformer_depth_output": [1, 1],
    "transformer_depth_middle": 1,
    "context_dim": 768,
    "legacy": False,
}
KL = {
    "double_z": True,
    "z_channels": 4,
    "resolution": 256,
    "in_channels": 3,
    "out_ch": 3,
    "ch": 128,
    "ch_mult": [1, 2, 4, 4],
    "num_res_blocks": 2,
    "attn_resolutions": [],
}


def randomised(module, prefix="", gains=None):
    """Weights that keep activations at about unit size, times `gains` by key."""
    weights = {}
    for key, tensor in module.state_dict().items():
        if key.endswith(("gamma", "scale")) or (key.endswith("weight") and tensor.ndim == 1):
            value = torch.ones(tensor.shape)
        elif tensor.ndim < 2:
            value = torch.zeros(tensor.shape)
        else:
            value = torch.randn(tensor.shape) / tensor[0].numel() ** 0.5
        weights[prefix + key] = value * (gains or {}).get(key, 1)
    return weights


def taesd():
    """Its last layer is scaled so that a latent of unit noise decodes to a picture in range."""
    vae = TAESD()
    vae.load_state_dict(randomised(vae, gains={"vae_scale": 0.18215}))
    last, raw = vae.taesd_decoder[-1], vae.taesd_decoder(torch.randn(1, 4, 16, 16))
    gain = 0.15 / raw.std((0, 2, 3))
    last.weight *= gain.view(3, 1, 1, 1)
    last.bias.copy_(0.5 - gain * raw.mean((0, 2, 3)))
    return {f"first_stage_model.{key}": tensor for key, tensor in vae.state_dict().items()}


@torch.no_grad()
def main(folder):
    torch.manual_seed(0)
    unet = UNetModel(out_channels=4, **SD)
    wan = WanModel(
        dim=128, ffn_dim=256, num_heads=1, num_layers=1, operations=comfy.ops.manual_cast
    )
    wan_vae = WanVAE(dim=16, z_dim=16, temperal_downsample=[False, True, True])
    lora = "lora_unet_middle_block_1_transformer_blocks_0_attn1_to_v.lora"
    files = {
        "checkpoints/v1-5-pruned-emaonly-fp16": {
            **randomised(unet, "model.diffusion_model.", {"out.2.weight": 0.1}),
            **randomised(SDClipModel().transformer, "cond_stage_model.transformer."),
            **taesd(),
        },
        "vae/kl": randomised(
            AutoencoderKL(ddconfig=KL, embed_dim=4), "", {"decoder.conv_out.weight": 0.5}
        ),
        "diffusion_models/flow": randomised(wan, "", {"head.head.weight": 0.1}),
        "vae/flow": randomised(wan_vae, "", {"decoder.head.2.weight": 0.8}),
        "controlnet/control": randomised(ControlNet(hint_channels=3, **SD)),
        "loras/lora": {
            f"{lora}_up.weight": torch.randn(320, 4) / 9,
            f"{lora}_down.weight": torch.randn(4, 320) / 9,
        },
    }
    for name, weights in files.items():
        (path := folder / f"{name}.safetensors").parent.mkdir(parents=True, exist_ok=True)
        save_file({key: tensor.half() for key, tensor in weights.items()}, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
