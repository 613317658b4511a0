import torch
from support.pictures import noise

from geodesic_style.runtime.seeds import borrowed_global_stream
from geodesic_style.scin_transfer.network.config import PRESETS
from geodesic_style.scin_transfer.network.style_transformer import StyleTransformer


@torch.no_grad()
def test_it_runs_under_a_cpus_autocast_and_off_the_fused_path(monkeypatch):
    with borrowed_global_stream(0):
        transformer = StyleTransformer(64, 1, PRESETS["starter"].decoder, [0] * 4).eval()
    inputs = noise(1, 3, 64, 64), None, [[]] * 4
    exact = transformer(*inputs)
    monkeypatch.delattr(torch, "_transformer_encoder_layer_fwd")  # it crashes on torch 2.5
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(transformer(*inputs), exact, atol=0.02, rtol=0)
