from itertools import pairwise

import pytest
import torch

import geodesic_style as gs
from geodesic_style.backbones.emphasis import spans_of
from geodesic_style.cli import main
from geodesic_style.fagstyle.prompts import check_prompts
from geodesic_style.imaging.examples import EXAMPLES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ink: wet, 16:9", {"ink: wet, 16:9": 1}),
        ("a (gouache:1.4) sketch", {"a ": 1, "gouache": 1.4, " sketch": 1}),
        ("(a ((wet)) ink: .5 )", {"a ": 0.5, "wet": 0.605, " ink": 0.5}),
        ("(wet (ink:-2))", {"wet ": 1.1, "ink": -2}),
        (r"(Klimt \(1907\):1.2)", {"Klimt (1907)": 1.2}),
        ("ink :) (wet", {"ink :) (wet": 1}),
        ("(medium: ink)", {"medium: ink": 1.1}),
    ],
)
def test_weights_are_read_as_comfyui_reads_them(text, expected):
    assert dict(spans_of(text)) == pytest.approx(expected)


def test_a_weight_runs_from_without_the_words_through_the_plain_prompt_and_beyond(clip):
    weighted = [f"an oil painting (in blue:{weight})" for weight in (0, 0.5, 1, 1.5, 2)]
    *rising, without, usual, blue, red = clip.embed_texts(
        [*weighted, "an oil painting", "an oil painting in blue", "blue", "red"]
    )
    torch.testing.assert_close(rising[0], without)
    torch.testing.assert_close(rising[2], usual)
    assert all((more - less) @ (blue - red) > 0.01 for less, more in pairwise(rising))


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ({"prompt": "水彩画"}, "cannot read '水彩画': write the prompt in English"),
        ({"prompt": "ink, акварель"}, "write the prompt in English"),
        ({"negative": "ぼやけ"}, "write the negative prompt in English"),
        ({"negative": "blurry " * 80}, "^the negative prompt .* 75 tokens"),
        ({"source_prompt": "photo " * 80}, "^the source prompt .* 75 tokens"),
        ({"prompt": "{oil|ink} sketch"}, "give one of them"),
        ({"prompt": "a poster (wide, 16:9)"}, "a weight of 9"),
        ({"prompt": "(ink:0)"}, "empty"),
    ],
)
def test_what_clip_would_misread_is_refused(prompts, cause):
    with pytest.raises(gs.StyleError, match=cause):
        check_prompts(**{"prompt": "Mosaic"} | prompts)


@pytest.mark.parametrize("prompt", ["Cézanne", "Ce\u0301zanne", "Đông Hồ", "🎨", "(ink:1.2) " * 70])
def test_accents_are_read_and_weights_take_no_room(prompt):
    assert check_prompts(prompt) is None


def test_python_and_the_command_refuse_before_a_model_loads(tmp_path, capsys):
    absent = tmp_path / "absent.safetensors"
    with pytest.raises(gs.StyleError, match="in English"):
        gs.from_text("水彩画", clip=absent)
    options = ["-o", str(tmp_path / "out.png"), "--clip", str(absent)]
    assert main(["text", str(EXAMPLES["cat"]), "水彩画", *options]) == 1
    assert "in English" in capsys.readouterr().err
