import pytest
import torch
from support.pictures import band, correlation, flat, left_half, painting, pan, photo

import geodesic_style as gs
from geodesic_style.backbones.dino import DinoFeatures
from geodesic_style.backbones.segmenter import Segments
from geodesic_style.imaging.colour.palette import palette_of
from geodesic_style.imaging.filters import blur
from geodesic_style.pipeline.stages import Frame
from geodesic_style.runtime.errors import InputError
from geodesic_style.strokes.inks import InkMethod, ink_printer

BLUE, RED, PAPER = (26, 38, 102), (204, 51, 26), (242, 230, 204)
HATCHED = (0.1 + 0.8 * (torch.arange(512) % 6 > 1)).expand(1, 3, 512, -1)


def colours(picture):
    pixels = (255 * picture[:, :3]).round().movedim(1, 0).flatten(1).T.unique(dim=0)
    return set(map(tuple, pixels.int().tolist()))


def printed(picture, style, count=2, **controls):
    return ink_printer([gs.Reference(style)], count, gs.Controls(**controls))(picture)


def test_a_prints_own_inks_are_found_though_its_edges_are_soft_and_one_is_rare():
    tone = blur(painting("terrace").mean(1, keepdim=True), 1.5)[0, 0]
    levels = 2 * (tone > tone.quantile(0.3))
    levels[100:200, 100:200] = 1
    art = blur((torch.tensor([BLUE, RED, PAPER]) / 255)[levels].movedim(2, 0)[None], 0.6)
    inks = palette_of([gs.Reference(art).pictures], [1], 3)
    assert (255 * inks).round().int().tolist() == [list(BLUE), list(RED), list(PAPER)]


def test_what_is_transparent_gives_no_ink():
    art = torch.cat([painting(), torch.ones_like(painting()[:, :1])], dim=1)
    art[..., 100:] = torch.tensor([1.0, 0, 1, 0])[:, None, None]
    assert colours(palette_of([art], [1], 8).T[None, :, None]) <= colours(art[..., :100])


@pytest.mark.parametrize(
    ("side", "settings", "controls"),
    [
        (128, {"inks": 2, "brushwork": 0}, {}),
        (320, {"inks": 5}, {"keep_colours": 0.5}),
        (128, {"inks": 3, "refine": True, "effort": 0.1, "strength": 0.6}, {"seamless": True}),
        (128, {"inks": 3}, {"frames": "sequence"}),
        (128, {"inks": 3}, {"frames": "series"}),
    ],
    ids=["plain", "enlarged", "refined tile", "sequence", "series"],
)
def test_there_are_exactly_so_many_colours_and_they_are_the_paintings(
    vgg, side, settings, controls
):
    pictures = pan(photo(side, side + 6), 3)[: 3 if "frames" in controls else 1]
    controls = gs.Controls(stroke_size=4, **controls)
    found = colours(gs.from_painting(painting(), controls=controls, **settings)(pictures))
    assert len(found) == settings["inks"] and found <= colours(painting())


def test_regions_share_the_inks_and_a_mask_keeps_the_photo():
    style = [gs.Reference(painting()), gs.Reference(painting("road"), region=left_half(8, 8))]
    controls, picture = gs.Controls(stroke_size=4, mask=left_half(128, 128).T), photo(128, 128)
    result = ink_printer(style, 4, controls)(picture)
    assert len(colours(result[..., :64, :])) == 4
    assert result[..., 64:, :].equal(picture[..., 64:, :])


def test_tone_is_made_by_the_references_hatching():
    wedge = torch.linspace(0.1, 0.9, 512)[:, None].expand(1, 3, -1, 512)
    result = printed(wedge, HATCHED)
    tones = result.unflatten(2, (8, -1)).mean((0, 1, 3, 4))
    assert (tones[1:7].diff() > 0.03).all() and tones[0] < 0.15 and tones[-1] > 0.85
    middle = result[..., 200:280, :]  # the lines run as the reference's do, for want of edges
    assert middle.diff(dim=3).abs().mean() > 2 * middle.diff(dim=2).abs().mean() > 0


def test_a_light_subject_stands_clear_of_a_light_ground():
    picture = flat((0.9,) * 3, 512, 512)
    picture[..., 150:350, 150:350] = 0.75
    result = printed(picture, HATCHED)
    assert (result[0, 0, 160:340, 146:156].amin(1) < 0.5).all()
    assert result[..., :130].min() > 0.5
    assert (
        correlation(band(printed(photo(512, 512), HATCHED), 2, 12), band(photo(512, 512), 2, 12))
        > 0.8
    )


def test_skin_is_printed_flat_and_hair_is_hatched():
    grey, skin, nothing = (
        flat((0.5,) * 3, 512, 512),
        left_half(64, 64)[None, None],
        torch.zeros(1, 1, 64, 64),
    )
    found = DinoFeatures(nothing, Segments(nothing, skin, 1 - skin, nothing))
    frame = Frame(grey, grey, None, nothing + 0.5, found, None, 0, gs.Controls())
    method = InkMethod([gs.Reference(HATCHED)], lambda _: torch.tensor([[0.1] * 3, [0.8] * 3]), 0)
    result = method(frame, 512, lambda *_: None)
    assert result[..., :200].std() < 0.01 and result[..., 300:].std() > 0.1


def test_impossible_counts_are_refused():
    with pytest.raises(InputError, match="from 2, with the paper"):
        gs.from_painting(painting(), inks=1)
    with pytest.raises(InputError, match="3 inks need as many colours, and the style has 2"):
        printed(photo(), HATCHED, 3, stroke_size=4)
