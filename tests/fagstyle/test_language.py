"""The model-written files in `prompts/` are held out: tune the checks on other prompts."""

from pathlib import Path

import pytest
from support.pictures import photo

import geodesic_style as gs
from geodesic_style.backbones.clip import check_prompt
from geodesic_style.fagstyle.language import require_readable
from geodesic_style.fagstyle.prompt_grade import grade_for
from geodesic_style.fagstyle.prompts import check_prompts, read_prompts


def listed(text):
    return [each.strip() for each in text.split(";")]


FOREIGN = listed(
    """Federzeichnung; altes vergilbtes Foto; leuchtende Farben und grobe Striche; Kupferstich;
    Scherenschnitt aus schwarzem Papier; mozaika z kamieni; stara fotografia w sepii;
    drzeworyt ludowy; rysunek kredkami; boceto a carboncillo; vidriera gótica;
    paisaje con pinceladas gruesas; fusain sur papier; affiche publicitaire ancienne;
    lavis à l'encre de Chine; affresco rinascimentale; schizzo a penna; incisione su rame;
    história em quadrinhos; esboço a carvão; houtskooltekening; glas in lood;
    träsnitt i svartvitt; kultegning på papir; hiilipiirustus; vízfestmény;
    dřevoryt; mürekkep çizimi; tranh khắc gỗ; lukisan minyak di atas kanvas"""
)
ENGLISH = listed(
    """Mokuhanga; sfumato portrait; trompe-l'œil mural; Władysław Hasior; Ferdynand Ruszczyc;
    Niko Pirosmani; Jóhannes Kjarval; Lê Phổ; Kuroda Seiki; Fahrelnissa Zeid; Spilliaert;
    in the style of Lajos Gulácsy; wojciech siudmak; leon spilliaert; remedios varo;
    gustave doré; ivan bilibin; watercoler; penicl drawing; expresionism; collagraph; photogravure;
    bogolanfini; urushi-e; intonaco; grattage; chinoiserie; eau-forte; crème brûlée tones;
    écorché study, sanguine"""
)
OTHER_SCRIPTS = listed("水墨画; масло; ακουαρέλα; 수채화; رسم; ציור; चित्र; ภาพวาด")
OTHER_SYNTAX = listed(
    """<lora:ink:0.8>; <lora:Ink Wash v2:1>; <lyco:oil>; <hypernet:anime:0.5>; <ink-style>;
    <LORA:a>; <wildcard:styles>; <embed:paper>; embedding:easynegative; embedding:sd/ink.pt;
    (embedding:bad_hands:1.2); Embedding:Ink; lora:ink:0.7; [oil|ink]; [oil:ink:0.5]; [ink:.3];
    [oil:ink:10]; [ink::0.4]; BREAK ink; --ar 16:9; --v 6; --no text; --style raw; --niji;
    --sref 123; ink::2; ink:: paper::-0.5; __styles__; __art/painters__; {{masterpiece}}"""
)


def refused(clip, prompts):
    def is_refused(prompt):
        try:
            check_prompts(prompt)
            require_readable(clip, prompt)
        except gs.StyleError:
            return True
        return False

    return [prompt for prompt in prompts if is_refused(prompt)]


def test_english_with_loan_words_names_and_typos_passes(clip):
    assert refused(clip, [*ENGLISH, "Ukiyo-e", "sfumato", "trompe-l'œil"]) == []


def test_other_languages_are_refused(clip):
    assert refused(clip, OTHER_SCRIPTS) == OTHER_SCRIPTS
    assert {*FOREIGN} - {*refused(clip, FOREIGN)} == {  # CLIP reads these, or nearly
        "affiche publicitaire ancienne",
        "affresco rinascimentale",
        "glas in lood",
        "lavis à l'encre de Chine",
    }


def test_most_held_out_foreign_prompts_are_refused_and_hardly_an_english_one(clip):
    foreign, english = (
        Path(__file__).with_name("prompts").joinpath(name).read_text("utf-8").splitlines()
        for name in ("foreign.txt", "english.txt")
    )
    assert len(refused(clip, foreign)) >= 92
    assert len(refused(clip, english)) <= 1


@pytest.mark.parametrize(
    "prompt",
    ["Bleistiftzeichnung", "szkic ołówkiem", "szkic oło\u0301wkiem", "(Bleistiftzeichnung:1.3)"],
)
def test_the_refusal_says_what_to_do_wherever_a_prompt_is_read(clip, prompt):
    with pytest.raises(gs.StyleError, match=r"cannot read .*: write the prompt in English"):
        grade_for(clip, prompt, photo())
    with pytest.raises(gs.StyleError, match="write the prompt in English"):
        read_prompts(clip, prompt, "Photo", "")
    with pytest.raises(gs.StyleError, match="write the source prompt in English"):
        read_prompts(clip, "Mosaic", prompt, "")
    with pytest.raises(gs.StyleError, match="write the negative prompt in English"):
        read_prompts(clip, "Mosaic", "Photo", prompt)


def test_capitals_or_english_words_let_a_rare_name_pass(clip):
    named = [
        "Tivadar Csontváry Kosztka",
        "Mort Drucker",
        "De Stijl",
        "OIL ON CANVAS",
        "a landscape painting by csontváry",
    ]
    assert refused(clip, named) == []


@pytest.mark.parametrize("syntax", OTHER_SYNTAX)
def test_other_tools_syntax_is_refused(syntax):
    with pytest.raises(gs.StyleError, match="another tool's syntax"):
        require_readable(None, f"a watercolor painting, {syntax}")


def test_punctuation_is_not_syntax(clip):
    prompts = listed(
        """ink: wet, 16:9; a poster [16:9]; [faded] ink; I <3 ink; light > dark; ink -- no color;
        COFFEE BREAK POSTER; a break in the clouds; resin embedding: flowers; (ink:1.2)"""
    )
    assert refused(clip, prompts) == []


@pytest.mark.parametrize("prompt", ["Bleistiftzeichnung", "ink <lora:ink:0.8>"])
@pytest.mark.models
def test_a_look_opens_whatever_its_prompt_says(prompt, tmp_path):
    gs.save_look(gs.from_palette(prompt=prompt), tmp_path / "old.look")
    assert gs.read_look(tmp_path / "old.look").specs[0].prompt[0].text == prompt


@pytest.mark.parametrize(
    ("prompt", "where"),
    [
        ("oil " * 75 + "on canvas", "after 299 characters, before 'on canvas'"),
        ("(ink:1.2) " * 75 + "wash", "after 749 characters, before 'wash'"),
        ("oil," * 37 + "ink,wash", "after 151 characters, before 'wash'"),
        ("x" * 10**6, "after 0 characters, before 'xxx"),
    ],
    ids=["words", "weights", "commas", "one word"],
)
def test_a_long_prompt_says_where_the_limit_falls(prompt, where):
    with pytest.raises(gs.StyleError, match=where):
        check_prompt(prompt)
