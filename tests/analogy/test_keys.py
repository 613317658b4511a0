"""A key in a look of its own is learned, and a retouched one is not."""

import pytest
import torch
from support.pictures import cartoon, difference, flat, moved, painting, pan, photo

import geodesic_style as gs
from geodesic_style.analogy import learning, method

pytestmark = pytest.mark.usefixtures("dino")
CLIP = pan(photo(96, 208), 15, 8, 0)  # the last frame shows nothing of the first
TRUTH = cartoon(CLIP)


@pytest.fixture(autouse=True)
def lessons(monkeypatch):
    learned = []

    def learn(pairs, dino, settings, progress):
        learned.append(len(pairs))
        return learning.learn(pairs, dino, learning.Learning(effort=0.4), progress)

    monkeypatch.setattr(method, "learn", learn)
    return learned


def graded(clip, **keyframes):
    controls = gs.Controls(frames="sequence", **keyframes)
    return gs.from_palette(painting(), controls=controls)(clip)


def test_a_shifted_keys_look_lasts_through_its_shot_and_no_further():
    clip = torch.cat([CLIP, photo(96, 96, "cat")])
    result = graded(clip, keyframes={0: moved(TRUTH[:1], size=(110, 110))})
    assert max(map(difference, result[:15], TRUTH)) < 0.12 < 0.2 < difference(CLIP, TRUTH)
    assert difference(result[15:], cartoon(clip[15:])) > 0.15


def test_a_clip_is_painted_from_keys_alone_also_in_a_shot_without_one(lessons):
    clip = torch.cat([CLIP, photo(96, 96, "cat")])
    result = gs.from_edit(controls=gs.Controls(keyframes={7: TRUTH[7:8]}))(clip)
    assert result[7].equal(TRUTH[7])
    assert max(map(difference, result, cartoon(clip))) < 0.09
    assert lessons == [1]
    with pytest.raises(gs.StyleError, match="needs a keyframe"):
        gs.from_edit()(CLIP)


def test_a_retouched_result_teaches_nothing(lessons):
    plain = graded(CLIP[:9], keyframes={0: flat([0, 0, 0, 0], 96, 96)})
    key = plain[2:3].clone()
    key[..., 40:50, 70:80] = flat([1, 0, 1], 10, 10)
    result = graded(CLIP[:9], keyframes={2: key})
    assert difference(result[8, :, 42:48, 24:30], flat([1, 0, 1], 6, 6)) < 0.05
    assert not lessons
