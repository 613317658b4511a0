"""Fitting the palette map: ridge regression from CLIP's embeddings to colour statistics."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ..backbones.checkpoints import Checkpoint
from ..backbones.clip import SIDE, Clip
from ..fagstyle.prompt_grade import KIND, statistics
from ..fagstyle.prompts import neutral_embedding
from ..imaging.files import read_picture
from ..imaging.sizes import resize
from ..runtime.devices import device_of
from ..runtime.errors import require_range
from ..runtime.progress import Progress, quiet
from ..runtime.seeds import stream
from .folders import jitter_colours

RIDGE = 2e-3


@torch.no_grad()
def fit_palette(
    clip: Clip, pictures: Sequence[Path], samples: int, seed: int, progress: Progress = quiet
) -> Checkpoint:
    require_range("samples", samples, 2, 10**6)
    random, device = stream(seed, "palette"), device_of(clip)
    order = torch.randperm(len(pictures), generator=random).tolist()
    embeddings, colours = list[Tensor](), list[Tensor]()
    for indices in torch.arange(samples).split(clip.batch):
        originals = (read_picture(pictures[order[i % len(order)]])[:, :3] for i in indices.tolist())
        batch = [jitter_colours(resize(p, (SIDE, SIDE)).clamp(0, 1), random) for p in originals]
        embeddings.append(clip.embed_pictures(torch.cat(batch).to(device)).cpu())
        colours.extend(map(statistics, batch))
        progress(len(colours), samples, batch[0])

    x, y = (rows - rows.mean(0) for rows in (torch.cat(embeddings), torch.stack(colours)))
    mapping = torch.linalg.solve(x.T @ x + samples * RIDGE * torch.eye(x.shape[1]), x.T @ y)
    summary = {"samples": samples, "pictures": len(pictures), "seed": seed, "ridge": RIDGE}
    tensors = {"map": mapping, "neutral": neutral_embedding(clip)}
    return Checkpoint(KIND, {}, tensors, summary, backbone=clip.name)
