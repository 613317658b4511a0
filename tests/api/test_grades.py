from fractions import Fraction

import av
import pytest
import torch
from support.pictures import difference, flat, left_half, noise, painting, pan, photo

import geodesic_style as gs
from geodesic_style.grading.transfer import as_colours
from geodesic_style.imaging.files import from_pil, to_pil

PHOTO = photo(96, 128, "rocket")
BLUE = painting("terrace") * torch.tensor([0.3, 0.6, 1.0]).view(1, 3, 1, 1)
SKINS = [(243, 213, 194), (224, 172, 138), (160, 116, 86), (115, 82, 68), (74, 50, 40)]


def chroma(picture):
    return torch.view_as_complex(as_colours(picture)[:, 1:].mean(0))


def through_ffmpeg(picture, cube):
    graph = av.filter.Graph()
    frame = av.VideoFrame.from_image(to_pil(picture))
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format="rgb24", time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("lut3d", file=cube), graph.add("buffersink")).configure()
    graph.push(frame)
    return from_pil(graph.pull().to_image())


def test_the_photo_goes_steadily_to_the_paintings_colours():
    harvest = painting("harvest")
    results = [gs.from_palette(harvest, strength=s)(PHOTO) for s in (0, 0.5, 1, 1.5)]
    left = [abs(chroma(each) - chroma(harvest)) for each in results]
    assert results[0].equal(PHOTO)
    assert left[0] > left[1] > left[2] < 0.5 * left[0]
    assert difference(results[3], PHOTO) > difference(results[2], PHOTO)


def test_a_ramp_stays_a_ramp():
    ramp = torch.linspace(0, 1, 256).expand(1, 3, 1, -1)
    for style in (BLUE, painting("harvest"), flat([1.0, 0, 0])):
        graded = gs.from_palette(style, controls=gs.Controls(frames="series"))(ramp)
        assert graded.diff(dim=3).abs().max() < 3 / 255
        assert as_colours(graded)[:, 0].diff().min() > 0.1 / 255
        assert graded[..., 0].max() < 1 / 255


def test_equal_pixels_stay_equal_beside_an_edge():
    picture = torch.lerp(flat([0.5, 0.7, 0.9]), flat([0.2, 0.1, 0.1]), left_half(64, 64))
    graded = gs.from_palette(painting("harvest"))(picture)
    assert graded[0].flatten(1).unique(dim=1).shape[1] == 2


@pytest.mark.parametrize("style", [BLUE, BLUE[:, [1, 2, 0]], painting("harvest")])
def test_skin_from_pale_to_dark_keeps_its_hue(style):
    picture = PHOTO.clone()
    picture[0, :, 0, :5] = torch.tensor(SKINS).T / 255

    def changes(**controls):
        """Of chroma over luma: the angle is that of hue, and the size that of vividness."""
        graded = gs.from_palette(style, controls=gs.Controls(**controls))(picture)
        ours, theirs = (as_colours(x[..., :1, :5]).T for x in (graded, picture))
        return torch.complex(*ours[1:] / ours[0]) / torch.complex(*theirs[1:] / theirs[0])

    assert changes().angle().abs().max() < 0.3
    assert 0.7 < changes().abs().min() <= changes().abs().max() < 1.3
    assert changes(faces=False).angle().abs().max() > 0.3


def test_an_ink_drawing_gives_no_colour_at_any_strength():
    for strength in (1, 1.5):
        graded = gs.from_palette(painting().mean(1, keepdim=True), strength=strength)(photo())
        assert as_colours(graded)[:, 1:].abs().max() < 1 / 255


def test_words_give_their_colours(clip):
    warm, cold = (gs.from_palette(prompt=x, clip=clip)(photo()) for x in ("sepia", "cold blue"))
    assert chroma(cold).real < chroma(photo()).real - 0.03
    assert as_colours(warm)[:, 1].min() > -0.01


@pytest.mark.parametrize(
    "controls", [{}, {"keep_colours": 0.5}, {"frames": "series"}, {"mask": left_half(96, 128)}]
)
def test_the_cube_gives_the_same_picture_in_ffmpeg(controls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture = from_pil(to_pil(PHOTO))
    grade = gs.from_palette(painting("harvest"), controls=gs.Controls(**controls))
    gs.save_lut(grade, "a.cube", picture)
    ours, theirs = grade(picture)[..., :64], through_ffmpeg(picture, "a.cube")[..., :64]
    assert difference(ours, theirs) < 1 / 255 < difference(ours, picture[..., :64]) / 10


@pytest.mark.parametrize("frames", ["series", "sequence"])
def test_a_set_goes_through_one_table(frames):
    grade = gs.from_palette(painting("harvest"), controls=gs.Controls(frames=frames))
    clip = torch.cat([pan(PHOTO, 2, shift=40, sigma=0), 0.2 * PHOTO[..., :88]])
    graded = grade(clip)
    assert graded[0, ..., 40:].equal(graded[1, ..., :48])
    assert graded[2].mean() < 0.4 * graded[0].mean()
    assert grade(clip[1:2]).equal(graded[1:2])


def test_masks_regions_and_transparency():
    picture, half = torch.cat([PHOTO, noise(1, 1, 96, 128)], dim=1), left_half(96, 128)
    graded = gs.from_palette(BLUE, controls=gs.Controls(mask=half))(picture)
    assert graded[..., 64:].equal(picture[..., 64:]) and graded[:, 3].equal(picture[:, 3])
    split = gs.from_palette([gs.Reference(BLUE, region=half), painting("harvest")])
    assert chroma(split(PHOTO)[..., :64]).real < 0 < chroma(split(PHOTO)[..., 64:]).real
    with pytest.raises(gs.StyleError, match="one grade for the whole picture"):
        gs.save_lut(split, "a.cube")


def test_a_paintings_transparent_part_is_ignored():
    hidden = torch.cat([flat([0.5, 0.5, 0.5, 1]), flat([1.0, 0, 0, 0])], dim=3)
    assert as_colours(gs.from_palette(hidden)(PHOTO))[:, 1:].abs().max() < 1 / 255


@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_flat_and_tiny_pictures_are_graded(level):
    for style, picture in ((flat([level] * 3, 1, 1), PHOTO), (BLUE, flat([level], 1, 1))):
        graded = gs.from_palette(style)(picture)
        assert graded.shape[2:] == picture.shape[2:]
        assert abs(graded.mean() - picture.mean()) < 0.25
