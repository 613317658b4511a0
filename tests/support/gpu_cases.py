"""Every method and control on CUDA, real or imitated. A new one gets a line in `CASES`."""

from functools import partial

import torch

import geodesic_style as gs
from geodesic_style.backbones.store import CLIP, VGG, ModelStore
from geodesic_style.backbones.weights import assemble
from geodesic_style.evaluation.metrics import score
from geodesic_style.fagstyle.priors.adm import ADMPrior

from .adm import TINY, generated_weights
from .gpu import CUDA
from .pictures import left_half, line_drawing, painting, pan, photo

PHOTO, LEFT = photo(96, 112), left_half(70, 90)
FRAMES = pan(photo(96, 115), 2)
STYLE = gs.Reference(painting(), scale=0.25)
REGIONS = [STYLE, gs.Reference(painting("road"), scale=0.25, region=LEFT)]
SMALL = partial(gs.Controls, stroke_size=4)
MASKED = SMALL(keep_colours=0.5, mask=LEFT, likeness_mask=1 - LEFT, likeness=0.7)
DOT = torch.nn.functional.pad(torch.ones(1, 1, 8, 8), (50, 54, 40, 48))
KEYED = SMALL(frames="sequence", keyframes={0: torch.cat([1 - FRAMES[:1], DOT], dim=1)})
FEW_WINDOWS = gs.Terms(per_step=2, samples=4)


def one_pass(style=STYLE, controls=SMALL(), **settings):
    return gs.from_painting(style, controls=controls, device=CUDA, **settings)


def refined(effort=0.03, **settings):
    return one_pass(refine=True, effort=effort, **settings)


def words(steps=2, controls=SMALL(), **settings):
    settings |= {"fast": True, "terms": FEW_WINDOWS}
    return gs.from_text("Mosaic", steps=steps, controls=controls, device=CUDA, **settings)


def as_in_the_paper():
    adm = assemble(lambda: ADMPrior(TINY), generated_weights(TINY))
    return words(strength=0.1, prior=adm, working_size=64)(PHOTO)


def metrics():
    clip, vgg = map(ModelStore(CUDA).get, (CLIP, VGG))
    (scores,) = score(PHOTO.flip(3), PHOTO, ("Mosaic", clip), (photo(64, 64), vgg))
    return torch.tensor([*scores.values()])


def look():
    gs.save_look(one_pass(), "a.look")
    return gs.from_look("a.look", device=CUDA)(PHOTO)


def fit():
    return gs.from_edit(1 - photo(200, 224)[..., 10:, 20:], device=CUDA)(photo(400, 448))


def learned():
    return gs.from_pairs(PHOTO, 1 - PHOTO, effort=0.05, device=CUDA)(FRAMES[:1])


CASES = {
    "one pass": lambda: one_pass(strength=0.5)(PHOTO),
    "refined": lambda: refined(controls=MASKED)(PHOTO),
    "words": lambda: words(controls=MASKED, negative="blurry", style=STYLE, working_size=64)(PHOTO),
    "words as in the paper": as_in_the_paper,
    "grade": lambda: gs.from_palette(STYLE, prompt="Sunset", controls=MASKED, device=CUDA)(PHOTO),
    "audition": lambda: gs.audition(PHOTO, STYLE, controls=SMALL(), device=CUDA),
    "series": lambda: one_pass(controls=SMALL(frames="series"))(FRAMES),
    "regions": lambda: one_pass(REGIONS)(PHOTO),
    "masks": lambda: one_pass(controls=MASKED)(PHOTO),
    "alpha": lambda: one_pass()(torch.cat([PHOTO, left_half(96, 112)[None, None]], 1)),
    "seamless": lambda: one_pass(controls=SMALL(seamless=True))(PHOTO),
    "keyframes": lambda: one_pass(controls=KEYED)(torch.cat([FRAMES, photo(96, 112, "rocket")])),
    "enlarged inks": lambda: one_pass(inks=3)(photo(200, 224)),
    "lines": lambda: one_pass(line_drawing())(PHOTO),
    "metrics": metrics,
    "look": look,
    "fit": fit,
    "learned": learned,
    "repair": lambda: one_pass(controls=SMALL(mask=LEFT, onto=1 - PHOTO))(PHOTO),
}
