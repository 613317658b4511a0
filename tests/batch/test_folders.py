import unicodedata

from geodesic_style.batch.folders import companions, pictures_at


def touched(folder, *names):
    folder.mkdir()
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def test_order_follows_the_numbers_whatever_the_capitals(tmp_path):
    frames = touched(tmp_path / "in", "frame1.png", "Frame2.png", "frame3.PNG", "FRAME10.png")
    assert pictures_at(tmp_path / "in") == frames


def test_names_are_paired_as_a_mac_or_windows_wrote_them(tmp_path):
    composed, decomposed = (unicodedata.normalize(form, "café.png") for form in ("NFC", "NFD"))
    sources = touched(tmp_path / "in", composed, "IMG_1.JPG")
    masks = touched(tmp_path / "masks", decomposed, "img_1.png")
    assert companions(sources, tmp_path / "masks", "mask") == masks
