"""Inputs that break tools of this kind, for both ways of painting from a reference."""

import pytest
import torch
from support.pictures import difference, flat, left_half, noise, painting, photo

import geodesic_style as gs
from geodesic_style.backbones.vgg import load_vgg
from geodesic_style.imaging.controls import Controls
from geodesic_style.imaging.references import Reference
from geodesic_style.runtime.errors import InputError
from geodesic_style.scin_transfer.refine import refiner
from geodesic_style.scin_transfer.stylize import stylizer
from geodesic_style.scin_transfer.weights import load_scin

CHURCH, ROAD = (Reference(painting(name), scale=0.25) for name in ("church", "road"))
FULL = pytest.param((1080, 1920), marks=pytest.mark.full)
SHAPES = [FULL, (108, 192), (517, 333), (255, 257), (1024, 64), (17, 17), (1, 1), (1, 3000)]


@pytest.fixture(params=["forward", "refined"])
def run(request, scin, vgg):
    def run(picture, *style, stroke_size=4, scin=scin, vgg=vgg):
        controls = Controls(stroke_size=stroke_size)
        draft = stylizer(style, scin, vgg, controls=controls)(picture)
        if request.param == "forward":
            return draft
        return refiner(style, vgg, 0.03, controls=controls)(draft, originals=picture)

    return run


def small(picture):
    return Reference(picture, scale=0.25)


@pytest.mark.parametrize("size", SHAPES, ids=str)
def test_any_shape_comes_back_the_same_and_styled_to_its_edges(run, size):
    picture = photo(*size) * 0.8 + 0.1
    result = run(picture, CHURCH)
    assert result.shape == picture.shape
    change = (result - picture).abs()[0].mean(0)
    edges = change[0], change[-1], change[:, 0], change[:, -1]
    assert min(edge.mean() for edge in edges) > 0.2 * change.mean() > 0


def test_crosses_in_the_corners_move_less_than_a_pixel(run):
    picture, centres = flat([0.75] * 3, 667, 1001), [(y, x) for y in (20, 646) for x in (20, 980)]
    for y, x in centres:
        picture[..., y - 12 : y + 13, x - 1 : x + 2] = 0
        picture[..., y - 1 : y + 2, x - 12 : x + 13] = 0
    result = run(picture, Reference(painting("road")), stroke_size=1).mean(1)[0]
    for y, x in centres:
        cross = picture[:, :1, y - 14 : y + 15, x - 14 : x + 15]
        around = result[None, None, y - 18 : y + 19, x - 18 : x + 19]
        fit = torch.nn.functional.conv2d(around, cross - cross.mean())[0, 0]  # at offsets -4 to 4
        assert divmod(int(fit.argmax()), 9) == (4, 4)


def test_red_in_a_wide_styles_outer_thirds_reaches_the_result(run):
    style = noise(1, 1, 256, 768) * 0.2 + flat([0.7, 0, 0], 256, 768)
    style[..., 256:512] = 0.4
    result = run(photo(name="rocket"), small(style))
    assert (result[:, 0] - result[:, 2]).mean() > 0.3


def test_a_styles_transparent_part_is_ignored(run):
    art = photo(128, 256, "van-gogh-church")
    alpha = left_half(128, 256)[None, None]
    hidden = [torch.lerp(flat(colour, 128, 256), art, alpha) for colour in ([1, 0, 0], [0, 1, 0])]
    red, green = (run(photo(), small(torch.cat([each, alpha], 1))) for each in hidden)
    assert torch.equal(red, green)
    assert difference(red.mean((2, 3)), art[..., :128].mean((2, 3))) < 0.05
    with pytest.raises(InputError, match="wholly transparent"):
        Reference(torch.zeros(1, 4, 8, 8))


def test_grey_half_precision_and_alpha(run):
    grey, alpha = photo()[:, :1].half(), 0.1 + noise(1, 1, 96, 96) / 2
    rgb = grey.float().expand(-1, 3, -1, -1)
    expected = run(rgb, CHURCH)
    assert torch.equal(run(grey, CHURCH), expected)
    assert torch.equal(run(torch.cat([rgb, alpha], 1), CHURCH), torch.cat([expected, alpha], 1))


def test_a_grey_style_gives_a_grey_picture(run):
    result = run(photo(), small(painting().mean(1, keepdim=True).half()))
    assert result.diff(dim=1).abs().max() < 1e-3 < 0.05 < result.std()


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_flat_content_or_style_gives_the_styles_tone(run, level):
    plain = flat([level] * 3)
    assert abs(run(photo(), small(plain)).mean() - level) < 0.1
    assert abs(run(plain, CHURCH).mean() - painting().mean()) < 0.2


def test_mix_weights(run):
    def mix(first, second, step=1):
        style = [Reference(CHURCH.pictures, first, 0.25), Reference(ROAD.pictures, second, 0.25)]
        return run(photo(), *style[::step])

    assert torch.equal(mix(1, 0), run(photo(), CHURCH))
    assert torch.equal(mix(0.5, 0.5), mix(2, 2, step=-1))
    with pytest.raises(InputError, match="weight above 0"):
        mix(0, 0)


def test_two_styles_in_two_regions_in_either_order(run):
    left, picture = left_half(96, 96), photo()
    red = Reference(flat([0.8, 0.1, 0.1]), scale=0.25, region=left)
    blue = Reference(flat([0.1, 0.1, 0.8]), scale=0.25, region=1 - left)
    result = run(picture, red, blue)
    assert torch.equal(result, run(picture, blue, red))
    warmth = result[0, 0] - result[0, 2]
    assert warmth[:, :48].mean() > 0.5 > -0.5 > warmth[:, 48:].mean()
    assert torch.equal(run(picture, red)[..., 48:], picture[..., 48:])


def test_alone_or_in_a_batch_the_same_and_the_global_random_state_untouched(run):
    before = torch.get_rng_state()
    batch = torch.cat([photo(name="cat"), photo()])
    assert torch.equal(run(batch, CHURCH)[1:], run(batch[1:], CHURCH))
    assert torch.equal(torch.get_rng_state(), before)


def test_in_inference_mode_with_the_models_moved_in_between(run):
    with torch.inference_mode():
        models = {"scin": load_scin(), "vgg": load_vgg()}
        picture, styles = photo(), [small(painting(name)) for name in ("church", "road")]
        before = [run(picture, style, **models) for style in styles]
        for model in models.values():
            model.double().float()
        after = [run(picture, style, **models) for style in styles]
    assert difference(*before) > 0.05
    assert all(map(torch.equal, before, after))


def test_a_remembering_reference_is_encoded_once_for_all_pipelines(vgg, studio):
    def paint(picture, **settings):
        style = gs.Reference(painting(), scale=0.25).remembering(encodings)
        options = {"refine": True, "effort": 0.05, "controls": gs.Controls(stroke_size=4)}
        return gs.from_painting(style, vgg=vgg, model=studio, **options | settings)(picture)

    encodings = {}
    first = paint(photo(128, 128))
    known = dict(encodings)
    paint(photo(128, 128, "cat"), seed=1, strength=0.9)
    assert {key[0] for key in known} == {"code", "colours", "meaning", "brush", "target"}
    assert encodings.keys() == known.keys() and all(encodings[x] is known[x] for x in known)
    assert paint(photo(128, 128)).equal(first)
