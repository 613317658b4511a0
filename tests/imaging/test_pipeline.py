"""What every method shares, tested with painters that need no model."""

import pytest
import torch
from support.painters import invert, layer, pipeline, scribble
from support.pictures import flat, left_half, noise, photo

from geodesic_style.imaging.colour.spaces import split
from geodesic_style.imaging.controls import Controls
from geodesic_style.pipeline.core import Pipeline
from geodesic_style.pipeline.stages import Stage
from geodesic_style.runtime.errors import InputError

PHOTO = photo(48, 64)


def fill(level):
    return lambda frame, *_: torch.full_like(frame.picture, level)


def pipeline_of(layers, controls):
    return Pipeline([Stage(layers)], controls)


def paint(pictures, painter=invert, **controls):
    return pipeline_of([layer(painter)], Controls(**controls))(pictures)


@pytest.mark.parametrize("shape", [(48, 64), (1, 48, 64), (1, 1, 48, 64), (1, 96, 128), (24, 32)])
def test_a_mask_of_any_shape_and_size_leaves_exact_pixels_outside(shape):
    result = paint(PHOTO, mask=left_half(*shape[-2:]).reshape(shape))
    assert torch.equal(result[..., 33:], PHOTO[..., 33:])
    torch.testing.assert_close(result[..., :31], 1 - PHOTO[..., :31])


def test_a_soft_edge_blends():
    ramp = torch.linspace(0, 1, 64).expand(48, -1)
    torch.testing.assert_close(paint(PHOTO, fill(1), mask=ramp), PHOTO + ramp * (1 - PHOTO))


def test_each_frame_may_have_its_own_mask():
    masks = torch.stack([torch.ones(48, 64), torch.zeros(48, 64)])
    for pictures in (PHOTO, torch.cat([PHOTO, PHOTO])):
        torch.testing.assert_close(paint(pictures, mask=masks), torch.cat([1 - PHOTO, PHOTO]))
    with pytest.raises(InputError, match="3 pictures and 2 masks"):
        paint(PHOTO.expand(3, -1, -1, -1), mask=masks)


def test_an_empty_mask_changes_nothing_also_at_the_size_of_load_images_placeholder():
    picture = photo(480, 640)
    for height in (64, 65):
        assert torch.equal(paint(picture, mask=torch.zeros(1, height, 64)), picture)


def test_a_photo_that_is_its_own_original_is_painted_as_a_copy_too():
    for original in (PHOTO, PHOTO.clone()):
        torch.testing.assert_close(pipeline(invert)(PHOTO, originals=original), 1 - PHOTO)


@pytest.mark.parametrize(
    "setting",
    [
        {"mask": torch.zeros(1, 3, 8, 8)},
        {"mask": torch.full((8, 8), torch.nan)},
        {"frames": "video"},
        {"stroke_size": 0},
        {"keep_colours": 2},
    ],
    ids=list,
)
def test_unfit_controls_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting)).replace("_", " ")):
        Controls(**setting)


def test_regions_divide_an_overlap_by_weight_and_the_rest_goes_to_the_layer_without_one():
    first, second = (torch.tensor([[[row]]]) for row in ([1.0, 1, 0, 0], [0.0, 1, 1, 0]))
    layers = [layer(fill(1), first, 3), layer(fill(0), second, 1), layer(fill(0.4))]
    for order in (layers, layers[::-1]):
        result = pipeline_of(order, Controls())(flat([0.1] * 3, 1, 4))
        torch.testing.assert_close(result[0, 0, 0], torch.tensor([1, 0.75, 0, 0.4]))


def test_keep_colours_is_an_amount_and_at_1_gives_the_sources_chroma():
    picture = photo(531, 800)
    none, half, whole = (split(paint(picture, scribble, keep_colours=k))[1] for k in (0, 0.5, 1))
    torch.testing.assert_close(whole, split(picture)[1])
    torch.testing.assert_close(half, (none + whole) / 2)


def test_alpha_and_pixels_outside_the_mask_survive_even_where_hidden():
    picture = torch.cat([PHOTO, (noise(1, 1, 48, 64) > 0.5).float()], dim=1).half()
    result = paint(picture, mask=left_half(48, 64))
    assert torch.equal(result[:, 3], picture[:, 3].float())
    assert torch.equal(result[..., 32:], picture[..., 32:].float())


def test_stages_run_in_turn_and_share_the_progress_bar_by_their_cost():
    def halve(frame, tile, progress):
        progress(1, 1, frame.picture)
        return (frame.picture + frame.original) / 4

    seen, stages = [], [Stage([layer(halve)], 1), Stage([layer(halve)], 3)]
    result = Pipeline(stages, Controls())(PHOTO, lambda *tick: seen.append(tick[:2]))
    torch.testing.assert_close(result, PHOTO * 3 / 8)
    assert seen == [(1, 4), (4, 4)]


def test_out_of_memory_shrinks_the_tile_and_carries_on():
    tried = []

    def hungry(frame, tile, _=None, enough=256):
        tried.append(tile)
        if tile > enough:
            raise torch.cuda.OutOfMemoryError
        return invert(frame, tile)

    torch.testing.assert_close(paint(PHOTO, hungry), 1 - PHOTO)
    assert tried == [1024, 512, 256]
    with pytest.raises(torch.cuda.OutOfMemoryError):
        paint(PHOTO, lambda frame, tile, _: hungry(frame, tile, enough=0))


def test_progress_runs_once_through_frames_and_regions():
    def slow(frame, tile, progress):
        for step in (1, 2):
            progress(step, 2, frame.picture)
        return frame.picture

    seen, layers = [], [layer(slow), layer(slow, left_half(48, 64)[None, None])]
    pipeline_of(layers, Controls())(torch.cat([PHOTO, PHOTO]), lambda *tick: seen.append(tick[:2]))
    assert seen == [(done, 8) for done in range(1, 9)]
