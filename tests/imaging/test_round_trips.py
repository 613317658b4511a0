"""Properties of picture files of any size, depth and format, from seeded examples."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyvips
import tifffile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.files import profile

from geodesic_style.imaging.files import read_picture, write_picture
from geodesic_style.imaging.files.reading import read_stored
from geodesic_style.imaging.files.tags import Credit, as_xmp

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
# The formats that hold each type of sample exactly, with alpha and a profile.
LOSSLESS = {"uint8": [".png", ".tif", ".webp"], "uint16": [".png", ".tif"], "float32": [".tif"]}
LINES = st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=12)


@st.composite
def samples(draw, kinds, channels):
    """Noise [H, W, C] over the whole range of its type. With alpha, a pixel is transparent."""
    kind = np.dtype(draw(st.sampled_from(kinds)))
    shape = draw(st.tuples(st.integers(1, 40), st.integers(1, 40), st.sampled_from(channels)))
    noise = np.random.default_rng(draw(st.integers(0, 2**32))).random(shape)
    noise[0, 0, 3:] = 0
    return (noise if kind.kind == "f" else noise * (np.iinfo(kind).max + 1)).astype(kind)


@seeded
@given(samples(["float32"], [1, 3, 4]), st.sampled_from([".png", ".tif", ".webp", ".bmp"]))
def test_a_picture_comes_back_within_half_a_level(pixels, suffix):
    picture = torch.from_numpy(pixels).permute(2, 0, 1)[None, : 3 if suffix == ".bmp" else 4]
    with TemporaryDirectory() as folder:
        write_picture(picture, path := Path(folder, f"out{suffix}"))
        read = read_picture(path)
    assert read.shape == (1, max(3, picture.shape[1]), *pixels.shape[:2])
    assert (read - picture).abs().max() <= 0.5 / 255 + 1e-6


@seeded
@given(samples([*LOSSLESS], [3, 4]), st.sampled_from([None, "sRGB", "P3", "ProPhoto"]), st.data())
def test_an_unpainted_file_keeps_every_sample(pixels, space, data):
    suffix = data.draw(st.sampled_from(LOSSLESS[pixels.dtype.name]))
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "in.tif"), Path(folder, f"out{suffix}")
        layout = {"photometric": "rgb", "planarconfig": "contig"}
        tifffile.imwrite(source, pixels, iccprofile=space and profile(space), **layout)
        write_picture(read_picture(source), target, like=source)
        result = pyvips.Image.new_from_buffer(target.read_bytes(), "").numpy()
    assert result.dtype == pixels.dtype
    assert np.array_equal(result.reshape(pixels.shape), pixels)


@seeded
@given(st.tuples(*[LINES] * 6), st.sampled_from([".png", ".tif", ".webp", ".jpg"]))
def test_credits_come_back_in_any_alphabet(texts, suffix):
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "in.tif"), Path(folder, f"out{suffix}")
        xmp = as_xmp(Credit(*texts)) or b"<empty/>"
        tifffile.imwrite(source, np.zeros((2, 2), np.uint8), extratags=[(700, 1, len(xmp), xmp)])
        write_picture(read_picture(source), target, like=source)
        assert read_stored(target).credit == texts
