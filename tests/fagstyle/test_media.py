"""The prompt chooses the lay-in, and guidance leaves faces, lettering and plain areas alone."""

import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from support.losses import Formula, restyle
from support.pictures import band, correlation, difference, flat, noise, photo

import geodesic_style as gs
from geodesic_style.fagstyle.guidance import Guidance, Prompt, text_guidance
from geodesic_style.fagstyle.media import MEDIA, lay_in_for
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.imaging.files import from_pil
from geodesic_style.imaging.filters import blur
from geodesic_style.strokes.lay_ins import LAY_INS

pytestmark = pytest.mark.models
PROMPTS = {
    "none": ["Cyberpunk", "Neon light", "rusty iron"],
    "flat": ["Comic book"],
    "woodblock": ["Ukiyo-e", "Hokusai"],
    "halftone": ["Pop art"],
    "strokes": ["Monet", "Starry Night by Van Gogh", "palette knife"],
    "washes": ["a watercolor painting"],
    "dabs": ["Pointillism"],
    "tiles": ["Mosaic"],
    "panes": ["Stained glass"],
    "lines": ["graphite", "ballpoint doodle"],
    "smudges": ["charcoal", "oil pastel"],
    "relief": ["linocut"],
}
BLOBS = 30 * band(noise(1, 1, 256, 256), 2, 5)
SCRIBBLE = Guidance((Formula("blobs", lambda x: (x * BLOBS).mean()),))


def scribble_on(picture, prior, lay_in="none", **controls):
    sampling = Sampling(steps=4, working_size=256, lay_in=lay_in)
    return restyle(picture, SCRIBBLE, prior, sampling, controls=gs.Controls(**controls)).pictures


def test_clip_chooses_by_meaning_and_not_by_the_words(clip):
    assert {*PROMPTS} == {*MEDIA} == {"none", *LAY_INS}
    for name, prompts in PROMPTS.items():
        assert [lay_in_for(clip, prompt) for prompt in prompts] == [name] * len(prompts)


def test_the_heaviest_prompts_choose_and_the_setting_overrules_them(clip, vgg):
    prompts = [Prompt("Mosaic", 3), Prompt("pencil", 2), Prompt("graphite", 2)]
    assert text_guidance(prompts, clip, vgg).lay_in == "lines"
    assert text_guidance(prompts[:2], clip, vgg).lay_in == "tiles"

    def paint(**settings):
        settings |= {"steps": 2, "fast": True, "working_size": 64, "clip": clip, "vgg": vgg}
        return gs.from_text("Mosaic", **settings)(photo(64, 64))

    assert (auto := paint()).equal(paint(lay_in="tiles"))
    assert difference(auto, paint(lay_in="none")) > 0.01


def test_a_face_keeps_its_shapes(prior):
    person, face = photo(512, 512)[..., :256, 100:356], (..., slice(85, 165), slice(90, 160))
    kept, free = (scribble_on(person, prior, faces=x) for x in (True, False))
    moved = [band(x - person, 1.5, 6)[face].abs().mean() for x in (kept, free)]
    assert moved[0] < 0.2 * moved[1]
    assert correlation(*(band(x, 1.5, 6)[face] for x in (kept, person))) > 0.97


@pytest.mark.parametrize("height", [20, 36])
def test_lettering_is_not_drawn_over(prior, height):
    sign = Image.new("RGB", (256, 256), "lightgrey")
    ImageDraw.Draw(sign).text((20, 50), "FRONT DOOR", "black", ImageFont.load_default(height))
    picture = torch.cat([from_pil(sign)[..., :128, :], photo(128, 256, "coffee")], dim=2)
    change = band(scribble_on(picture, prior) - picture, 1.5, 6).abs()
    letters = (blur(picture.mean(1, keepdim=True), 2)[0] < 0.7)[:, :120]
    assert change[:, :120][letters].mean() < 0.3 * change[:, 140:].mean()


@pytest.mark.parametrize("lay_in", ["flat", "dabs", "lines", "woodblock"])
def test_felt_tip_lettering_of_little_contrast_is_drawn_in_the_medium(prior, lay_in):
    sign, letters = Image.new("RGB", (256, 256), (205, 150, 30)), Image.new("RGB", (256, 256))
    for page, ink in ((sign, (190, 50, 40)), (letters, "white")):
        ImageDraw.Draw(page).text((25, 100), "GATE 42", ink, font_size=50, stroke_width=1)
    result = scribble_on(from_pil(sign), prior, lay_in)
    words = ..., slice(105, 155), slice(25, 225)
    assert correlation(*(band(x, 1, 8)[words] for x in (result, -from_pil(letters)))) > 0.8


def test_a_plain_area_stays_calm_in_a_flat_medium(prior):
    sky = flat((0.5, 0.6, 0.8), 256, 256)
    calm, painted = (scribble_on(sky, prior, lay_in) for lay_in in ("flat", "none"))
    assert band(calm, 1.5, 6).std() < 0.4 * band(painted, 1.5, 6).std()


def test_the_border_is_no_rougher_than_the_rest(clip, vgg):
    paint = gs.from_text("Cyberpunk", steps=4, fast=True, working_size=256, clip=clip, vgg=vgg)
    result = paint(flat((0.5,) * 3, 256, 256))[0].mean(0)
    for turned in (result.rot90(turns) for turns in range(4)):
        roughness = turned.diff(dim=1).abs().mean(1)
        assert roughness[:2].mean() < 1.3 * roughness[4:12].mean()
