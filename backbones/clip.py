"""OpenAI's CLIP, through open_clip, as a differentiable judge of pictures."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..imaging.colour.spaces import normalise
from ..runtime.devices import mixed_precision, to_device
from ..runtime.errors import InputError
from ..runtime.imports import lazy_import
from ..runtime.progress import Downloading
from .downloads import HubFile
from .emphasis import blend_of, plain, spans_of
from .weights import assemble, locate, read_tensors, reading

open_clip = lazy_import("open_clip", "open_clip_torch")
SIDE = 224
MAX_TOKENS = 75  # and the start and end marks
MAX_CHARACTERS = 40 * MAX_TOKENS
MAX_EMPHASIS = 5
NOT_LATIN = re.compile(r"[^\W\d_\x00-\u02ff\u1e00-\u1eff]+")  # letters of other scripts
CHOICES = re.compile(r"\{[^{}|]*\|[^{}]*\}")
HEAD_WIDTH = 64
QUICK_GELU = 1.702
TOKENS_AT_ONCE = 1200  # beyond this, activations are recomputed in the backward pass, not kept
WORKING_MEMORY = TOKENS_AT_ONCE * 2**20  # bytes: the backward pass keeps under 1 MB a token
MODELS = {
    f"ViT-B-{patch}": HubFile(
        f"CLIP-ViT-B-{patch}",
        f"timm/vit_base_patch{patch}_clip_224.openai",
        "open_clip_model.safetensors",
        revision,
    )
    for patch, revision in (
        (32, "a6f597a30f7b82c51704746581f9a4e41421e878"),
        (16, "977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d"),
    )
}
DEFAULT = "ViT-B-32"


class Clip(nn.Module):
    def __init__(self, patch: int) -> None:
        super().__init__()
        self.name = f"ViT-B-{patch}"
        self.batch = TOKENS_AT_ONCE // ((SIDE // patch) ** 2 + 1)
        self.net = open_clip.CLIP(**open_clip.get_model_config(f"{self.name}-quickgelu"))
        # No weight file holds the causal mask, so it is made off the meta device.
        self.net.attn_mask = torch.full(self.net.attn_mask.shape, -torch.inf, device="cpu").triu(1)

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        """Embed as unit vectors [N, 512]. A text may hold weights, such as `(gouache:1.4)`."""
        for text in texts:
            check_prompt(text)
        blends = [blend_of(text) for text in texts]
        embedded = self._embed_plain([span.words for blend in blends for span in blend])
        if len(embedded) == len(texts):
            return embedded
        weights = torch.block_diag(*(torch.tensor([s.weight for s in blend]) for blend in blends))
        return F.normalize(to_device(weights, embedded) @ embedded, dim=1)

    def embed_ensemble(self, templates: Sequence[str], *texts: str) -> Tensor:
        """Average the embeddings of `texts` in `templates`. A text too long for one is bare."""
        phrases = [(template.format(text), text) for text in texts for template in templates]
        return self.embed_texts([full if fits(full) else bare for full, bare in phrases]).mean(0)

    def _embed_plain(self, texts: list[str]) -> Tensor:
        net, tokens = self.net, _tokenizer()(texts)
        ends = tokens.argmax(1)  # the end mark is the highest token
        used = int(ends.max()) + 1  # attention is causal, so the padding after it can be left out
        x = net.token_embedding(tokens[:, :used].to(net.logit_scale.device))
        x = net.transformer(x + net.positional_embedding[:used], net.attn_mask[:used, :used])
        return F.normalize(net.ln_final(x[torch.arange(len(x)), ends]) @ net.text_projection, dim=1)

    def embed_pictures(self, pictures: Tensor) -> Tensor:
        """[N, 3, 224, 224] in 0..1 -> unit vectors [N, 512]."""
        if len(pictures) <= self.batch:
            return self._embed(pictures)
        parts = pictures.split(self.batch)
        return torch.cat([checkpoint(self._embed, part, use_reentrant=False) for part in parts])

    def _embed(self, pictures: Tensor) -> Tensor:
        """Compute what open_clip's `encode_image` does, with a faster backward pass."""
        standard = normalise(pictures, open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
        tower, patch = self.net.visual, self.net.visual.conv1.stride[0]
        patches = rearrange(standard, "b c (h y) (w x) -> b (h w) (c y x)", y=patch, x=patch)
        *blocks, last = tower.transformer.resblocks
        with mixed_precision(pictures.device):
            x = F.linear(patches, tower.conv1.weight.flatten(1))
            x = torch.cat([tower.class_embedding.expand(len(x), 1, -1), x], dim=1)
            x = tower.ln_pre(x + tower.positional_embedding)
            for block in blocks:
                x = _block(block, x, outputs=x.shape[1])
            x = _block(last, x, outputs=1)  # only the class token is read
        return F.normalize(tower.ln_post(x[:, 0]) @ tower.proj, dim=-1)


def _block(block: Any, x: Tensor, outputs: int) -> Tensor:
    """Run one of open_clip's residual blocks, for the first `outputs` tokens of x [B, N, D]."""
    qkv = F.linear(block.ln_1(x), block.attn.in_proj_weight, block.attn.in_proj_bias)
    q, k, v = rearrange(qkv, "b n (qkv head d) -> qkv b head n d", qkv=3, d=HEAD_WIDTH)
    # The fused kernels are slower on a CPU for so few tokens, and not deterministic on CUDA.
    attended = (q[:, :, :outputs] @ k.mT / HEAD_WIDTH**0.5).softmax(-1) @ v
    x = x[:, :outputs] + block.attn.out_proj(rearrange(attended, "b head n d -> b n (head d)"))
    hidden = block.mlp.c_fc(block.ln_2(x))
    return x + block.mlp.c_proj(F.silu(QUICK_GELU * hidden) / QUICK_GELU)


@cache
def _tokenizer() -> Any:
    return open_clip.SimpleTokenizer()


def _tokens(text: str) -> list[int]:
    return _tokenizer().encode(plain(spans_of(text)))


def is_one_token(word: str) -> bool:
    return len(_tokens(word)) == 1


def fits(text: str) -> bool:
    # Tokenizing one very long word takes quadratic time, so the length is looked at first.
    return len(text) <= MAX_CHARACTERS and len(_tokens(text)) <= MAX_TOKENS


def _limit(text: str) -> int:
    """Count the characters up to the end of the last word that fits."""
    ends = [0, *(word.end() for word in re.finditer(r"[^\s,]+", text[: MAX_CHARACTERS + 1]))]
    return ends[bisect_left(ends, True, key=lambda end: not fits(text[:end])) - 1]


def check_prompt(text: str, name: str = "prompt") -> None:
    """Refuse what CLIP would misread, or cut short, without a word."""
    start = _tokenizer().clean_fn(text[:MAX_CHARACTERS])
    if foreign := NOT_LATIN.search(start):
        raise InputError(f"CLIP cannot read {foreign[0][:20]!r}: write the {name} in English")
    if not fits(text):
        limit = _limit(text)
        raise InputError(
            f"the {name} ({len(text)} characters) is longer than the {MAX_TOKENS} tokens that CLIP "
            f"reads, which is about 60 English words. The limit falls after {limit} characters, "
            f"before {text[limit:].lstrip(', ')[:30]!r}: shorten it"
        )
    if choices := CHOICES.search(text):
        raise InputError(
            f"the {name} holds the choices {choices[0]}, which only ComfyUI's editor picks from, "
            "in a node's own text box: give one of them"
        )
    for words, weight in spans_of(text):
        if abs(weight) > MAX_EMPHASIS:
            raise InputError(
                f"the {name} gives {words.strip()!r} a weight of {weight:g}, and the range is "
                f"-{MAX_EMPHASIS} to {MAX_EMPHASIS}. Write plain brackets as \\( and \\)"
            )


def same_prompt(first: str, second: str) -> bool:
    """Tell whether both have the same words, in whatever case, spacing and weights."""
    return _tokens(first) == _tokens(second)


def load_clip(
    name: str | Path = DEFAULT, folders: Sequence[Path] = (), progress: Downloading | None = None
) -> Clip:
    """Load one of `MODELS` from `folders` or the hub, or else a file of such weights."""
    path, remedy = locate(MODELS, name, folders, progress)
    with reading(path, "OpenAI's CLIP ViT-B-32 or ViT-B-16 in open_clip's format", remedy):
        tensors = read_tensors(path)
        patch = tensors["visual.conv1.weight"].shape[-1]
        return assemble(lambda: Clip(patch), {f"net.{key}": t for key, t in tensors.items()})
