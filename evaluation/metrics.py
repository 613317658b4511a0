"""The metrics of both papers. Pictures are scored at fixed sizes, so that scores compare."""

from collections.abc import Sequence
from statistics import fmean

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from ..backbones.clip import SIDE, Clip
from ..backbones.vgg import STRIDE, Vgg
from ..imaging.channels import check_pictures, to_rgb
from ..imaging.masks import frame_count, item
from ..imaging.sizes import Size, require_same_shape, resize, size_of, with_mean_side
from ..runtime.devices import device_of
from ..runtime.progress import Progress, quiet

Scores = dict[str, float]

SMALL, LARGE = 256, 512  # the sides that FAGStyle and SCIN were scored at
MAX_PSNR = 100  # for equal pictures, since JSON has no infinity


def _fit(picture: Tensor, size: Size) -> Tensor:
    return resize(picture, size).clamp(0, 1)


def _cosine(a: Tensor, b: Tensor) -> float:
    return float(F.cosine_similarity(a.flatten(), b.flatten(), dim=0))


def ssim(a: Tensor, b: Tensor, window: int = 7) -> Tensor:
    """Compute the SSIM (Wang et al. 2004) of pictures [C, H, W] in 0..1, as scikit-image does."""
    products = torch.stack([a, b, a * a + b * b, a * b]).double()
    first, second, squares, both = F.avg_pool2d(products, window, stride=1)
    means, power, unbiased = first * second, first**2 + second**2, window**2 / (window**2 - 1)
    contrast = (2 * unbiased * (both - means) + 0.03**2) / (unbiased * (squares - power) + 0.03**2)
    return ((2 * means + 0.01**2) / (power + 0.01**2) * contrast).mean()


def structure(result: Tensor, original: Tensor) -> Scores:
    size = with_mean_side(size_of(original), SMALL)
    a, b = (_fit(picture, size)[0].cpu() for picture in (result, original))
    psnr = -10 * F.mse_loss(a, b).log10()
    return {"PSNR": min(float(psnr), MAX_PSNR), "SSIM": float(ssim(a, b))}


@torch.no_grad()
def score_prompt(result: Tensor, prompt: str, clip: Clip) -> Scores:
    """Score the CLIP cosine of the whole picture (CLIP-I) and of its sixteen tiles (CLIP-P)."""
    whole = _fit(result, (SMALL, SMALL))
    tiles = rearrange(whole, "1 c (down h) (across w) -> (down across) c h w", down=4, across=4)
    text = clip.embed_texts([prompt])[0]
    views = torch.cat([resize(each, (SIDE, SIDE)) for each in (whole, tiles)]).to(text)
    cosines = clip.embed_pictures(views) @ text
    return {"CLIP-I": float(cosines[0]), "CLIP-P": float(cosines[1:].mean())}


@torch.no_grad()
def score_style(result: Tensor, original: Tensor, style: Tensor, vgg: Vgg) -> Scores:
    """Score content fidelity, global effects and local patterns (Wang et al. 2021)."""

    def features(picture: Tensor, size: Size) -> list[Tensor]:
        return [x.float() for x in vgg(_fit(picture, size).to(device_of(vgg), torch.float32), 5)]

    def sized(picture: Tensor, side: int) -> Size:
        return with_mean_side(size_of(picture), side, STRIDE)

    painted, photo = (features(picture, sized(original, LARGE)) for picture in (result, original))
    art = features(style, sized(style, LARGE))
    colours = fmean(map(_cosine, _histograms(result), _histograms(style)))
    textures = fmean(map(_cosine, map(_gram, painted[1:]), map(_gram, art[1:])))
    small = (features(picture, sized(picture, SMALL))[2:4] for picture in (result, style))
    return {
        "CF": fmean(map(_cosine, painted[3:], photo[3:])),
        "GE": (colours + textures) / 2,
        "LP": fmean(map(local_patterns, *small)),
    }


def _histograms(picture: Tensor) -> list[Tensor]:
    return [channel.histc(128, 0, 1) for channel in picture[0].cpu()]


def _gram(features: Tensor) -> Tensor:
    rows = features[0].flatten(1)
    return rows @ rows.T / rows.shape[1]


def local_patterns(result: Tensor, style: Tensor) -> float:
    """Score how near the 3x3 feature patches come to the style's, and how many of those match."""
    queries, keys = (F.normalize(F.unfold(x, 3, padding=1)[0].T, dim=1) for x in (result, style))
    cosines, matches = (queries @ keys.T).max(1)
    distinct = len((keys @ keys.T).argmax(1).unique())
    return (float(cosines.mean()) + min(1, len(matches.unique()) / distinct)) / 2


def score(
    results: Tensor,
    originals: Tensor,
    words: tuple[str, Clip] | None = None,
    pictures: tuple[Tensor, Vgg] | None = None,
    progress: Progress = quiet,
) -> list[Scores]:
    """Score each frame against its original, and against a prompt and a style if given."""
    batches = {"results": results, "originals": originals}
    batches |= {"styles": pictures[0]} if pictures else {}
    for batch in batches.values():
        check_pictures(batch)
    require_same_shape(result=results, original=originals)
    rows, count = [], frame_count(batches.items())
    for index in range(count):
        result, original, *style = (to_rgb(item(batch, index)) for batch in batches.values())
        rows.append(structure(result, original))
        if words:
            rows[-1] |= score_prompt(result, *words)
        if pictures:
            rows[-1] |= score_style(result, original, style[0], pictures[1])
        progress(index + 1, count, result)
    return rows


def mean_scores(rows: Sequence[Scores]) -> Scores:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def as_lines(scores: Scores) -> list[str]:
    return [f"{name} {value:.{1 if name == 'PSNR' else 3}f}" for name, value in scores.items()]
