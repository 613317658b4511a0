"""Writing: a result is its input's kind of file."""

from xml.etree import ElementTree

import numpy as np
import pytest
import pyvips
import tifffile
import torch
from PIL import Image, IptcImagePlugin, PngImagePlugin
from support.files import in_space, profile, write_png16
from support.pictures import difference, flat, noise, photo

from geodesic_style.imaging.files import read_picture, to_pil, write_picture
from geodesic_style.imaging.files.reading import read_stored
from geodesic_style.imaging.files.tags import Credit
from geodesic_style.runtime.errors import InputError

IMAGE, PAINTED = to_pil(photo(48, 64)), photo(48, 64, "van-gogh-road")
ARTIST, COPYRIGHT, DPI = 315, 33432, (300, 300)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("geodesic_style.imaging.files.stored.STRIP", 1000)


@pytest.mark.parametrize("source", ["in.jpg", "in.png", "in.tif"])
@pytest.mark.parametrize("target", ["out.jpg", "out.png", "out.tif", "out.webp"])
def test_dpi_profile_and_credit_are_kept_and_nothing_private(tmp_path, source, target):
    exif = Image.Exif()
    exif.update({ARTIST: "A. Painter (studio)", COPYRIGHT: "CC0", 50735: "SERIAL-1"})
    exif[0x8825] = {18: "SOMEWHERE"}
    IMAGE.save(source, dpi=DPI, exif=exif.tobytes(), icc_profile=profile("P3"))
    assert b"SOMEWHERE" in (tmp_path / source).read_bytes()
    write_picture(PAINTED, target, like=source)
    with Image.open(target) as result:
        tags = result.getexif()
        assert (tags[ARTIST], tags[COPYRIGHT]) == ("A. Painter (studio)", "CC0")
        assert result.info.get("dpi", (tags[282], tags[283])) == pytest.approx(DPI, abs=0.01)
        assert result.info["icc_profile"] == profile("P3")
        assert 0x8825 not in tags
    assert not any(word in (tmp_path / target).read_bytes() for word in (b"SERIAL", b"SOMEWHERE"))
    assert difference(read_picture(target), PAINTED) < 0.015


def test_the_old_thumbnail_is_not_copied(tmp_path):
    IMAGE.resize((8, 6)).save("small.jpg", comment=b"OLD THUMBNAIL")
    image = pyvips.Image.new_from_array(np.array(IMAGE), interpretation="srgb").copy()
    small = (tmp_path / "small.jpg").read_bytes()
    image.set_type(pyvips.GValue.blob_type, "jpeg-thumbnail-data", small)
    image.jpegsave("in.jpg")
    write_picture(PAINTED, "out.jpg", like="in.jpg")
    holds = [b"OLD THUMBNAIL" in (tmp_path / name).read_bytes() for name in ("in.jpg", "out.jpg")]
    assert holds == [True, False]


@pytest.mark.parametrize("target", ["out.jpg", "out.png", "out.tif", "out.webp"])
def test_credit_in_any_alphabet_stays_text(tmp_path, target):
    credit, info = ("北斎 <&>", "© Müller"), PngImagePlugin.PngInfo()
    for key, text in zip(("Author", "Copyright"), credit, strict=True):
        info.add_itxt(key, text)
    IMAGE.save("in.png", pnginfo=info)
    write_picture(PAINTED, target, like="in.png")
    with Image.open(target) as result:
        assert "北斎 &lt;&amp;&gt;".encode() in result.info["xmp"]
        assert result.getexif()[COPYRIGHT].encode("latin-1").decode() == credit[1]
    assert read_stored(tmp_path / target).credit == Credit(*credit)


def test_credit_is_found_in_iptc(tmp_path):
    fields = b"\x1c\x02\x50\0\x07Painter\x1c\x02\x74\0\x03\xa9 X"
    fields += b"\x1c\x02\x05\0\x04Dusk\x1c\x02\x6e\0\x06Agency\x1c\x02\x78\0\x05A cat"
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(fields).to_bytes(4, "big") + fields
    IMAGE.save("in.jpg", extra=b"\xff\xed" + (len(block) + 2).to_bytes(2, "big") + block)
    with Image.open("in.jpg") as file:
        assert IptcImagePlugin.getiptcinfo(file)[2, 80] == b"Painter"
    assert read_stored(tmp_path / "in.jpg").credit == Credit(
        "Painter", "© X", caption="A cat", title="Dusk", credit_line="Agency"
    )


LIGHTROOM = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"
   xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
   xmlns:xmpRights="http://ns.adobe.com/xap/1.0/rights/"
   photoshop:Credit="Agency &amp; Co" photoshop:City="SOMEWHERE">
  <dc:title><rdf:Alt>
   <rdf:li xml:lang="x-default">Dusk</rdf:li> <rdf:li xml:lang="de">Abend</rdf:li>
  </rdf:Alt></dc:title>
  <dc:description><rdf:Alt><rdf:li xml:lang="x-default">A cat</rdf:li></rdf:Alt></dc:description>
  <xmpRights:UsageTerms><rdf:Alt>
   <rdf:li xml:lang="x-default">Editorial use</rdf:li>
  </rdf:Alt></xmpRights:UsageTerms>
 </rdf:Description>
</rdf:RDF></x:xmpmeta>"""


@pytest.mark.parametrize("target", ["out.jpg", "out.png", "out.tif", "out.webp"])
def test_title_caption_credit_line_and_terms_are_kept_but_no_place(tmp_path, target):
    IMAGE.save("in.jpg", xmp=LIGHTROOM.encode())
    write_picture(PAINTED, target, like="in.jpg")
    with Image.open(target) as result:
        xmp = ElementTree.fromstring(result.info["xmp"])
    assert {field.tag: "".join(field.itertext()) for field in xmp[0][0]} == {
        "{http://purl.org/dc/elements/1.1/}title": "Dusk",
        "{http://purl.org/dc/elements/1.1/}description": "A cat",
        "{http://ns.adobe.com/photoshop/1.0/}Credit": "Agency & Co",
        "{http://ns.adobe.com/xap/1.0/rights/}UsageTerms": "Editorial use",
    }
    assert b"SOMEWHERE" not in (tmp_path / target).read_bytes()


@pytest.mark.parametrize(("description", "caption"), [("A cat", "A cat"), (None, "")])
def test_a_tiffs_description_is_its_caption_unless_it_is_a_layout(tmp_path, description, caption):
    tifffile.imwrite("in.tif", np.array(IMAGE), description=description)
    assert read_stored(tmp_path / "in.tif").credit.caption == caption


def test_a_png_with_a_gamma_keeps_its_unpainted_values():
    (info := PngImagePlugin.PngInfo()).add(b"gAMA", (100_000).to_bytes(4, "big"))
    IMAGE.save("in.png", pnginfo=info)
    write_picture(read_picture("in.png"), "out.png", like="in.png")
    with Image.open("out.png") as result:
        assert np.array_equal(result, IMAGE)
    assert torch.equal(read_picture("out.png"), read_picture("in.png"))


def test_unequal_dpi_turn_with_the_picture():
    (exif := Image.Exif())[274] = 6
    IMAGE.save("in.png", exif=exif, dpi=(300, 150))
    write_picture(read_picture("in.png"), "out.png", like="in.png")
    with Image.open("out.png") as result:
        assert (result.size, result.getexif().get(274, 1)) == ((48, 64), 1)
        assert result.info["dpi"] == pytest.approx((150, 300), abs=0.1)


@pytest.mark.parametrize("target", ["out.png", "out.tif"])
def test_16_bits_stay_16_bits(tmp_path, target):
    ramp = np.dstack([20000 + np.arange(64 * 96).reshape(64, 96)] * 3)
    write_png16(tmp_path / "ramp.png", ramp)
    write_picture(read_picture("ramp.png"), target, like="ramp.png")
    assert np.array_equal(pyvips.Image.new_from_file(target).numpy(), ramp)


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
@pytest.mark.parametrize("channels", [3, 4])
def test_wide_gamut_is_exact_where_unchanged_and_leaves_no_ghost_where_painted(white, channels):
    pixels = (noise(48, 64, channels).numpy() * white).astype(white.dtype)
    tifffile.imwrite("in.tif", pixels, photometric="rgb", iccprofile=profile("ProPhoto"))
    picture = read_picture("in.tif")
    before, paint = picture[:, :3, :, 32:].clone(), torch.tensor([0.4, 0.5, 0.6]).view(3, 1, 1)
    picture[:, :3, :, 32:] = paint
    write_picture(picture, "out.tif", like="in.tif")
    result = tifffile.imread("out.tif")
    assert result.dtype == pixels.dtype
    assert np.array_equal(result[:, :32], pixels[:, :32])
    assert np.array_equal(result[..., 3:], pixels[..., 3:])
    far = ((before - paint).abs().amax(1)[0] > 0.25).numpy()
    expected = in_space(paint.flatten().numpy(), "ProPhoto")
    assert abs(result[:, 32:, :3][far] / white - expected).max() < 0.6 / 255


def test_a_slight_change_keeps_two_reds_apart_that_srgb_merges():
    reds = np.uint8([[(255, 0, 0), (235, 50, 35)]])
    Image.fromarray(reds).save("in.png", icc_profile=profile("P3"))
    write_picture(read_picture("in.png") * 0.99, "out.png", like="in.png")
    with Image.open("out.png") as result:
        assert abs(np.int16(result) - reds).max() <= 4


@pytest.mark.parametrize("tagged", [False, True])
def test_cmyk_comes_back_as_tagged_rgb_and_says_so(caplog, tagged):
    if tagged:
        image = pyvips.Image.new_from_array(np.array(IMAGE), interpretation="srgb")
        image.icc_transform("cmyk", input_profile="srgb").tiffsave("in.tif")
    else:
        IMAGE.convert("CMYK").save("in.tif")
    picture = read_picture("in.tif")
    assert difference(picture, photo(48, 64)) < 0.04
    write_picture(picture, "out.tif", like="in.tif")
    with Image.open("out.tif") as result:
        assert result.mode == "RGB"
        assert result.info["icc_profile"][16:20] == b"RGB "
    assert difference(read_picture("out.tif"), picture) < 0.002
    assert "in.tif is CMYK" in caplog.text


def test_grey_with_a_profile_looks_the_same_as_rgb():
    grey = bytearray(profile("sRGB", linear=True).replace(b"rTRC", b"kTRC"))
    grey[16:20] = b"GRAY"
    Image.new("L", (8, 8), 55).save("in.tif", icc_profile=bytes(grey))
    picture = read_picture("in.tif")
    assert difference(picture, 128 / 255) < 0.005
    write_picture(picture, "out.png", like="in.tif")
    assert difference(read_picture("out.png"), picture) < 0.003


def test_bmp_holds_no_profile_and_so_gets_srgb():
    IMAGE.save("in.png", icc_profile=profile("P3"))
    write_picture(PAINTED, "out.bmp", like="in.png")
    assert torch.equal(read_picture("out.bmp"), (PAINTED * 255).round() / 255)


def test_webp_is_lossless():
    write_picture(picture := (noise(1, 3, 20, 30) * 255).round() / 255, "out.webp")
    assert torch.equal(read_picture("out.webp"), picture)


@pytest.mark.parametrize(
    ("picture", "name", "cause"),
    [
        (flat([0.5] * 3, 2, 16384), "out.webp", "only 16383"),
        (flat([0.5] * 3, 65501, 2), "out.jpg", "only 65500"),
        (PAINTED * 255, "out.png", "0..1"),
        (PAINTED * 2 - 1, "out.png", "0..1"),
        (PAINTED * torch.nan, "out.png", "NaN"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(tmp_path, picture, name, cause):
    with pytest.raises(InputError, match=cause):
        write_picture(picture, name)
    assert not list(tmp_path.iterdir())
