"""Invariants over generated inputs. The examples are the same in every run."""

import re

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pictures import noise

from geodesic_style.backbones.emphasis import blend_of, spans_of
from geodesic_style.imaging.masks import region_shares
from geodesic_style.imaging.tiles import boxes, stitch

seeded = settings(derandomize=True, deadline=None, database=None)
sizes = st.tuples(st.integers(1, 300), st.integers(1, 300))


@seeded
@given(sizes, st.sampled_from([1, 8, 16]), st.integers(32, 200), st.floats(0, 0.5))
def test_tiles_cover_a_picture_and_stitch_to_the_identity(size, grid, tile, overlap):
    tiles = boxes(size, tile, int(overlap * tile), grid)
    picture = noise(1, 2, *size)
    covered = torch.zeros_like(picture, dtype=torch.bool)
    for box in tiles:
        covered[box] = True
        assert picture[box][0, 0].numel() <= tile**2
        for span, length in zip(box[1:], size, strict=True):
            assert span.start % grid == 0 and (span.stop % grid == 0 or span.stop == length)
            assert span.stop <= length
    assert covered.all()
    torch.testing.assert_close(stitch(tiles, (picture[box] for box in tiles)), picture)


levels = st.sampled_from([0.0, 1.0]) | st.floats(0, 1, width=32)
masks = st.lists(levels, min_size=6, max_size=6).map(lambda x: torch.tensor(x).view(1, 1, 2, 3))
layers = st.lists(st.tuples(st.none() | masks, st.floats(0.01, 10)), min_size=1, max_size=5)


def shares_of(layers):
    regions, weights = zip(*layers, strict=True)
    return torch.cat([x.expand(1, 1, 2, 3) for x in region_shares(regions, weights)])


@seeded
@given(layers)
def test_region_shares_sum_to_at_most_1_and_stay_in_their_regions(layers):
    shares = shares_of(layers)
    assert shares.min() >= 0
    assert shares.sum(0).max() <= 1 + 1e-6
    for share, (region, _) in zip(shares, layers, strict=True):
        if region is None:  # a style without a region takes all that the others leave
            torch.testing.assert_close(shares.sum(0), torch.ones(1, 2, 3))
        else:
            assert not share[region[0] == 0].any()


@seeded
@given(layers, st.data())
def test_region_shares_do_not_depend_on_the_order(layers, data):
    order = data.draw(st.permutations(range(len(layers))))
    torch.testing.assert_close(shares_of([layers[i] for i in order]), shares_of(layers)[order])


marks = st.sampled_from(
    ["(", ")", "\\(", "\\)", "\\", ":", ":1.4)", ": -.5 )", ":0)", ":1e9)", " "]
)
prompts = st.lists(marks | st.text(max_size=4), max_size=12).map("".join)
words = st.text("abc é水,", min_size=1, max_size=6)


@seeded
@given(prompts)
def test_any_prompt_is_parsed_and_keeps_its_words(prompt):
    def letters(text):
        return re.sub(r"[\\():\s\d.+-]", "", text)

    assert letters("".join(span.words for span in spans_of(prompt))) == letters(prompt)


@seeded
@given(st.lists(st.tuples(words, st.integers(-20, 30).map(lambda n: n / 10)), max_size=5))
def test_a_written_weight_reaches_each_of_its_characters(parts):
    def by_character(spans):
        return [(character, weight) for text, weight in spans for character in text]

    prompt = "".join(f"({text}:{weight})" for text, weight in parts)
    assert by_character(spans_of(prompt)) == by_character(parts)


@seeded
@given(prompts)
def test_the_weights_of_a_blend_sum_to_1(prompt):
    assert sum(span.weight for span in blend_of(prompt)) == pytest.approx(1)
