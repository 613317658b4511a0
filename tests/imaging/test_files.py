"""Reading: a file looks as it does in a viewer, or is refused by name."""

import os
import signal
import struct

import numpy as np
import pytest
import pyvips
import tifffile
import torch
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from support.files import in_space, profile, write_png16
from support.pictures import difference, noise, photo

from geodesic_style.imaging.files import from_pil, read_picture, to_pil, write_picture
from geodesic_style.runtime.errors import InputError

IMAGE = to_pil(photo(48, 64))
RGB, GREY = np.array(IMAGE), np.array(IMAGE.convert("L"))
HOLE = np.hypot(*np.mgrid[-24:24, -32:32]) < 15


def deep(pixels):
    return pixels.astype(np.uint16) * 257


def levels_off(path, expected):
    read = read_picture(path)[0].permute(1, 2, 0).numpy() * 255
    assert read.shape[2] == max(3, np.atleast_3d(expected).shape[2])
    return abs(read - np.atleast_3d(expected)).max()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("Été à Zürich.JPG", "RGB"),
        ("print.jpg", "CMYK"),
        ("print.tiff", "CMYK"),
        ("palette.png", "P"),
        ("opaque.png", "RGBA"),
        ("web.webp", "RGB"),
        ("web.avif", "RGB"),
        ("still.gif", "P"),
        ("paint.bmp", "RGB"),
        ("palette.bmp", "P"),
        ("options[shrink=2].jpg", "RGB"),
    ],
)
def test_files_look_as_in_a_viewer(tmp_path, name, mode):
    image = IMAGE.quantize() if mode == "P" else IMAGE.convert(mode)
    image.save(tmp_path / name, quality=98, subsampling="4:4:4")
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


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12500, 20000])
@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side, suffix):
    IMAGE.save(path := tmp_path / f"huge{suffix}")
    form, size = (">2H", (48, 64)) if suffix == ".jpg" else ("<2I", (64, 48))
    sizes = struct.pack(form, *size), struct.pack(form, side, side)
    path.write_bytes(path.read_bytes().replace(*sizes, 1))
    with pytest.raises(InputError, match="150 megapixel"):
        read_picture(path)


@pytest.mark.parametrize(
    ("pixels", "options", "expected"),
    [
        (deep(RGB).transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": 2}, RGB),
        (~deep(GREY), {"photometric": "miniswhite"}, GREY),
        (np.float32(GREY / 255), {}, GREY),
        (np.float32(RGB / 255), {"photometric": "rgb"}, RGB),
        (np.float16(RGB / 255), {"photometric": "rgb"}, RGB),
        (deep(RGB), {"byteorder": ">", "tile": (16, 16), "compression": "zlib"}, RGB),
        (deep(RGB), {"bigtiff": True}, RGB),
        (GREY > 99, {"photometric": "minisblack"}, (GREY > 99) * 255),
        (np.dstack([RGB, GREY]), {"extrasamples": [0]}, RGB),
        (np.dstack([RGB, GREY, ~GREY]), {"extrasamples": [0, 2]}, np.dstack([RGB, ~GREY])),
        (
            np.dstack([deep(RGB) // 5, np.full_like(deep(GREY), 13107)]),
            {"extrasamples": [1]},
            np.dstack([RGB, np.full_like(GREY, 51)]),
        ),
    ],
    ids=[
        *("planar", "white is zero", "float grey", "float", "half", "tiled", "big", "one bit"),
        *("a selection", "a selection and alpha", "premultiplied"),
    ],
)
def test_kinds_of_tiff(tmp_path, pixels, options, expected):
    options = {"photometric": "rgb", **options} if "extrasamples" in options else options
    tifffile.imwrite(path := tmp_path / "picture.tif", pixels, **options)
    assert levels_off(path, expected) < 0.2


def test_12_bit_grey_reaches_white(tmp_path):
    left, right = (deep(GREY) >> 4)[:, 0::2], (deep(GREY) >> 4)[:, 1::2]
    packed = np.dstack([left >> 4, (left & 15) << 4 | right >> 8, right & 255]).astype(np.uint8)
    tifffile.imwrite(path := tmp_path / "scan.tif", packed.reshape(48, -1), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["ImageWidth"].overwrite(64)
        file.pages[0].tags["BitsPerSample"].overwrite(12)
    assert levels_off(path, GREY) < 0.1


@pytest.mark.parametrize(("pixels", "key"), [(GREY, [0x1234]), (RGB, [0x1234, 0xF000, 0x5678])])
def test_a_16_bit_colour_key_is_transparent(tmp_path, pixels, key):
    (keyed := deep(pixels))[HOLE] = key
    write_png16(path := tmp_path / "keyed.png", keyed, b"tRNS" + np.array(key, ">u2").tobytes())
    colours = np.broadcast_to(np.atleast_3d(keyed / 257), RGB.shape)
    assert levels_off(path, np.dstack([colours, ~HOLE * 255])) < 0.01


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_every_orientation_is_read_upright(tmp_path, turn, suffix):
    image = IMAGE.copy()
    image.getexif()[274] = turn
    image.save(path := tmp_path / f"turned{suffix}", exif=image.getexif())
    assert levels_off(path, np.array(ImageOps.exif_transpose(image))) < 0.01


@pytest.mark.parametrize(("space", "linear"), [("P3", False), ("ProPhoto", False), ("P3", True)])
def test_16_bits_of_wide_gamut_are_converted_within_a_level(tmp_path, space, linear):
    pixels = (in_space(RGB / 255, space, linear) * 65535).round().astype(np.uint16)
    tifffile.imwrite(path := tmp_path / "wide.tif", pixels, iccprofile=profile(space, linear))
    assert levels_off(path, RGB) < 1


def test_a_file_tagged_as_srgb_equals_one_without_a_tag(tmp_path):
    IMAGE.save(path := tmp_path / "tagged.png", icc_profile=profile("sRGB"))
    assert torch.equal(read_picture(path), from_pil(IMAGE))


def test_lab_is_converted(tmp_path):
    spaces = (ImageCms.createProfile(name) for name in ("sRGB", "LAB"))
    ImageCms.buildTransform(*spaces, "RGB", "LAB").apply(IMAGE).save(path := tmp_path / "lab.tif")
    assert difference(read_picture(path), from_pil(IMAGE)) < 0.005


def test_16_bit_lab_is_converted(tmp_path):
    orange = np.full((4, 4, 3), (0.6782 * 65535, 45.5 * 256, 74.8 * 256), np.uint16)
    tifffile.imwrite(path := tmp_path / "lab.tif", orange, photometric="cielab")
    assert levels_off(path, np.full((4, 4, 3), (255, 128, 0))) < 3


def test_exif_with_text_for_a_number_is_still_obeyed(tmp_path):
    tags = struct.pack("<IH HHIHH HHI4s I", 8, 2, 274, 3, 1, 6, 0, 282, 2, 3, b"72", 0)
    turned, path = IMAGE.rotate(90, expand=True), tmp_path / "odd.jpg"
    turned.save(path, exif=b"Exif\0\0II*\0" + tags, quality=98, subsampling=0)
    assert difference(read_picture(path), from_pil(IMAGE)) < 0.02


def xmp(text):
    (info := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", text, zip=True)
    return {"pnginfo": info}


@pytest.mark.parametrize(
    ("name", "options", "warning"),
    [
        ("a.png", {"exif": b"Exif\0\0not a TIFF header"}, "EXIF data is damaged"),
        ("a.jpg", {"exif": b"Exif\0\0not a TIFF header"}, "EXIF data is damaged"),
        ("a.jpg", {"icc_profile": profile("P3")[:100]}, "profile is damaged"),
        ("a.png", xmp("<x:xmpmeta"), "XMP data is damaged"),
        ("a.png", xmp(f"<meta>{' ' * 2_000_000}</meta>"), ""),
    ],
)
def test_bad_metadata_costs_only_a_warning(tmp_path, caplog, name, options, warning):
    IMAGE.save(path := tmp_path / name, quality=98, subsampling=0, **options)
    assert difference(read_picture(path), from_pil(IMAGE)) < 0.01
    assert (f"{name}: its " in caplog.text and warning in caplog.text) == bool(warning)


@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["rgb", "grey"])
@pytest.mark.parametrize("gamma", [1, 1.8])
def test_a_pngs_gamma_is_applied(tmp_path, pixels, gamma):
    light = in_space(np.broadcast_to(np.atleast_3d(pixels), RGB.shape) / 255, "sRGB", linear=True)
    stored = ((light if pixels is RGB else light[..., 0]) ** (1 / gamma) * 65535).round()
    write_png16(path := tmp_path / "a.png", stored, b"gAMA" + struct.pack(">I", round(1e5 / gamma)))
    assert levels_off(path, pixels) < 2


@pytest.mark.parametrize(
    ("gamma", "others"), [(45455, []), (0, []), (10**5, [b"sRGB\0"]), (10**5, [b"cICP\1\x0d\0\1"])]
)
def test_a_usual_void_or_overruled_gamma_changes_nothing(tmp_path, gamma, others):
    write_png16(path := tmp_path / "a.png", deep(RGB), *others, b"gAMA" + struct.pack(">I", gamma))
    assert levels_off(path, RGB) < 0.01


def test_exif_in_a_pngs_text_chunk_is_obeyed(tmp_path):
    (exif := Image.Exif())[274] = 6
    data, info = exif.tobytes(), PngImagePlugin.PngInfo()
    info.add_text("Raw profile type exif", f"\nexif\n{len(data):8}\n{data.hex()}\n", zip=True)
    IMAGE.rotate(90, expand=True).save(path := tmp_path / "a.png", pnginfo=info)
    assert levels_off(path, RGB) < 0.01


def test_an_orientation_in_xmp_alone_is_ignored_as_load_image_ignores_it(tmp_path):
    turned = '<a xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="3"/>'
    IMAGE.save(path := tmp_path / "a.png", **xmp(turned))
    assert levels_off(path, RGB) < 0.01


def tiff_of_12_bit_rgb(path):
    tifffile.imwrite(path, deep(RGB), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        file.pages[0].tags["BitsPerSample"].overwrite((12, 12, 12))


def bmp_of_4_bit_fields(path):
    header = struct.pack("<IiiHHI20x3I", 40, 2, 2, 1, 16, 3, 0xF00, 0xF0, 0xF)
    path.write_bytes(b"BM" + struct.pack("<I4xI", 74, 66) + header + bytes(8))


def frames(path):
    IMAGE.save(path, save_all=True, append_images=[IMAGE.rotate(9)])


def heic(path):
    """An AVIF that says it holds HEVC, since no encoder of that is at hand."""
    IMAGE.save(path, "AVIF")
    path.write_bytes(path.read_bytes().replace(b"avif", b"heic"))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        *((f"a.{suffix}", frames, "animation") for suffix in ("gif", "webp", "png")),
        ("a.tif", frames, "2 pages"),
        ("a.heic", heic, "HEIC.*heif-convert"),
        ("a.nef", lambda path: tifffile.imwrite(path, RGB, subfiletype=1), "raw file"),
        ("a.tif", lambda path: tifffile.imwrite(path, np.float32(GREY)), "0..1"),
        ("a.tif", lambda path: tifffile.imwrite(path, np.int16(GREY)), "signed"),
        ("a.png", lambda path: write_png16(path, RGB, b"cICP\x09\x10\0\1"), "HDR"),
        ("a.png", lambda path: path.write_text("1,2\n3,4\n"), "no picture.*export it as PNG"),
        ("a.tif", lambda path: IMAGE.save(path, compression="zstd"), "ZSTD.*not read.*LZW"),
        ("a.tif", tiff_of_12_bit_rgb, "variant is not read.*16-bit"),
        ("a.bmp", bmp_of_4_bit_fields, "bitfields.*variant is not read"),
        ("a.png", lambda path: path.touch(), "empty"),
        ("a.png", lambda path: None, "No such file"),
    ],
)
def test_what_would_be_misread_is_refused_by_name(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_picture(tmp_path / name)


def test_a_file_is_not_blamed_for_the_fault_of_the_one_before(tmp_path):
    (tmp_path / "text.png").write_text("no picture")
    IMAGE.save(tmp_path / "zstd.tif", compression="zstd")
    for name, cause in (("text.png", "no picture"), ("zstd.tif", "ZSTD compression")):
        with pytest.raises(InputError, match=cause):
            read_picture(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".tif", ".bmp", ".gif"])
def test_half_a_file_is_not_half_a_picture(tmp_path, suffix):
    IMAGE.save(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="cut"):
        read_picture(path)


def test_a_pyramid_is_one_picture(tmp_path):
    image = pyvips.Image.new_from_array(RGB, interpretation="srgb")
    image.tiffsave(str(path := tmp_path / "a.tif"), pyramid=True, tile_width=16, tile_height=16)
    assert levels_off(path, RGB) < 0.01


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_reads_too(tmp_path):
    write_picture(photo(), path := tmp_path / "photo.png")
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(read_picture(path).shape[1])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
