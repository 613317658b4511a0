"""A small result of each default path. Run this file with names to draw those pictures anew."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch
from support import ROOT
from support.adm import TINY, generated_weights
from support.pictures import left_half, line_drawing, painting, pan, photo

from geodesic_style import from_painting, from_palette
from geodesic_style.backbones.clip import load_clip
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.backbones.weights import assemble
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.priors import load_prior
from geodesic_style.fagstyle.priors.adm import ADMPrior
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.fagstyle.tuning import FAST, PAPER, TUNED, faster
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.files import write_picture
from geodesic_style.imaging.references import Reference
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import STARTER, load_scin

GOLDEN = ROOT / "tests/release/golden"
PHOTO, STYLE, SMALL = photo(128, 128), [Reference(painting(), scale=0.5)], Controls(stroke_size=4)


def in_float32():
    return patch("torch.cpu._is_avx512_bf16_supported", lambda: False)


def one_pass(clip, vgg):
    return stylizer([Reference(painting())], load_scin(STARTER), vgg)(photo(160, 160))


def studio(clip, vgg):
    return stylizer(STYLE, load_scin(), vgg, 1, SMALL)(PHOTO)


def strokes(clip, vgg):
    return from_painting(STYLE, controls=Controls(stroke_size=2))(photo(256, 256))


def enlarged_lines(clip, vgg):
    return from_painting(line_drawing(), controls=SMALL)(photo(224, 224))


def inks(clip, vgg):
    return from_painting(STYLE, inks=4, controls=SMALL)(PHOTO)


def regions_in_two_scales(clip, vgg):
    style = [*STYLE, Reference(painting("road"), scale=0.5, region=left_half(8, 8))]
    return stylizer(style, load_scin(STARTER), vgg, 0.7, Controls(0.3, 4))(
        photo(200, 240, "coffee")
    )


def sequence(clip, vgg):
    paint = stylizer(STYLE, load_scin(STARTER), vgg, 1, Controls(stroke_size=4, frames="sequence"))
    return paint(pan(photo(128, 134), 3))[2:]


def refined(clip, vgg):
    draft = stylizer(STYLE, load_scin(STARTER), vgg, 1, SMALL)(PHOTO)
    return refiner(STYLE, vgg, 0.2, controls=SMALL)(draft, originals=PHOTO)


def grade(clip, vgg):
    return from_palette(painting("harvest"))(PHOTO)


def series(clip, vgg):
    paint = stylizer(STYLE, load_scin(STARTER), vgg, 1, Controls(stroke_size=4, frames="series"))
    return paint(torch.cat([PHOTO, photo(128, 128, "rocket")]))[1:]


def seamless(clip, vgg):
    return stylizer(STYLE, load_scin(STARTER), vgg, 1, Controls(stroke_size=4, seamless=True))(
        PHOTO
    )


def words(clip, vgg, tuning=TUNED):
    guidance = text_guidance("a watercolor painting", clip, vgg, tuning)
    return restyler(guidance, load_prior(), Sampling(steps=3, working_size=128))(PHOTO)


def words_fast(clip, vgg):
    return words(clip, vgg, FAST)


def words_as_in_the_paper(clip, vgg):
    guidance = text_guidance("Mosaic", clip, vgg, faster(PAPER))
    adm = assemble(lambda: ADMPrior(TINY), generated_weights(TINY))
    return restyler(guidance, adm, Sampling(0.1, steps=2, working_size=64))(photo(64, 64))


PATHS = {
    path.__name__: path
    for path in (
        *(one_pass, strokes, regions_in_two_scales, sequence, refined, grade, series, seamless),
        *(studio, enlarged_lines, inks, words, words_fast, words_as_in_the_paper),
    )
}

if __name__ == "__main__":
    with in_float32(), torch.no_grad():
        models = load_clip(), load_vgg()
        for name in sys.argv[1:]:
            write_picture(PATHS[name](*models), Path(GOLDEN, f"{name}.png"))
