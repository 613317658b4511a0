import numpy as np
import pytest
import torch
from PIL import Image, ImageCms
from support.pictures import difference, noise, photo

from geodesic_style.imaging.files import from_pil, read_picture, to_pil, write_picture
from geodesic_style.runtime.errors import InputError

IMAGE = to_pil(photo(48, 64))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("Été à Zürich.JPG", "RGB"),
        ("print.jpg", "CMYK"),
        ("print.tiff", "CMYK"),
        ("palette.png", "P"),
        ("opaque.png", "RGBA"),
        ("web.webp", "RGB"),
    ],
)
def test_files_look_as_in_a_viewer(tmp_path, name, mode):
    image = IMAGE.quantize() if mode == "P" else IMAGE.convert(mode)
    image.save(tmp_path / name, quality=98, subsampling=0)
    assert difference(read_picture(tmp_path / name), from_pil(IMAGE)) < 0.02


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    IMAGE.rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=exif, quality=98, subsampling=0)
    assert difference(read_picture(tmp_path / "phone.jpg"), from_pil(IMAGE)) < 0.02


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_grey_is_scaled_and_not_clipped(tmp_path, suffix):
    ramp = np.linspace(0, 65535, 64).astype(np.uint16)[None].repeat(4, 0)
    Image.fromarray(ramp).save(path := tmp_path / f"ramp{suffix}")
    assert difference(read_picture(path), torch.linspace(0, 1, 64)) < 0.003


def test_an_embedded_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    IMAGE.save(tmp_path / "swapped.png", icc_profile=swapped)
    assert difference(read_picture(tmp_path / "swapped.png"), from_pil(IMAGE).flip(1)) < 0.01


def test_alpha_survives_a_round_trip_and_is_never_dropped(tmp_path):
    picture = (noise(1, 4, 5, 7) * 255).round() / 255
    write_picture(picture, tmp_path / "cut-out.png")
    assert torch.equal(read_picture(tmp_path / "cut-out.png"), picture)
    with pytest.raises(InputError, match="transparency"):
        write_picture(picture, tmp_path / "cut-out.jpg")


def test_a_broken_file_is_named(tmp_path):
    IMAGE.save(path := tmp_path / "cut short.png")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="cut short"):
        read_picture(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12500, 20000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    (path := tmp_path / "huge.ppm").write_text(f"P6 {side} {side} 255\n")
    with pytest.raises(InputError, match="150 megapixel"):
        read_picture(path)
