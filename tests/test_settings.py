"""A setting is declared once, and round trips hold for generated values."""

import argparse
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pictures import noise

import geodesic_style as gs
from geodesic_style.api.look_file import look_bytes
from geodesic_style.api.specs import ROLES, GradeSpec, PaintingSpec, RefineSpec, Spec, TextSpec
from geodesic_style.batch.plan import result_names
from geodesic_style.cli.options import add_settings, check_at_once
from geodesic_style.evaluation import speed
from geodesic_style.fagstyle.guidance import text_guidance
from geodesic_style.fagstyle.losses.self_correlation import DETAILS
from geodesic_style.fagstyle.tuning import MODES
from geodesic_style.runtime.settings import setting, settings_of, values_of
from geodesic_style.settings import names, words
from geodesic_style.strokes.lay_ins import LAY_INS

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def values(owner, *but):
    def of(declared):
        if declared.choices:
            return st.sampled_from(declared.choices)
        numbers = {int: st.integers, float: st.floats}.get(declared.kind)
        return numbers(*declared.limits) if numbers else st.from_type(declared.kind)

    return st.fixed_dictionaries({x: of(y) for x, y in settings_of(owner).items() if x not in but})


@st.composite
def references(draw):
    height, width, seed = (draw(st.integers(1, 9)) for _ in range(3))
    picture = 0.1 + 0.9 * noise(1, draw(st.sampled_from([1, 3, 4])), height, width, seed=seed)
    region = draw(st.none() | st.just(noise(width, height)))
    return gs.Reference(picture, draw(st.floats(0.1, 100)), draw(st.floats(0.25, 4)), region)


@st.composite
def specs(draw):
    kind = draw(st.sampled_from([PaintingSpec, RefineSpec, GradeSpec]))
    return kind(style=draw(st.lists(references(), min_size=1, max_size=3)), **draw(values(kind)))


def test_one_declaration_gives_a_setting_its_check_its_option_and_its_place_in_a_look(tmp_path):
    @dataclass(frozen=True, kw_only=True, eq=False)
    class VarnishSpec(Spec):
        method, build = "varnish", None
        gloss: float = setting(0.5, "Higher shines more.", 0, 2)

    with pytest.raises(gs.StyleError, match="gloss must be between 0 and 2"):
        VarnishSpec(gloss=3)
    add_settings(parser := argparse.ArgumentParser(), VarnishSpec)
    assert "Higher shines more. (0 to 2, default 0.5)" in parser.format_help()
    check_at_once(arguments := parser.parse_args(["--gloss=1.5"]))
    spec = VarnishSpec(**vars(arguments))
    gs.save_look(gs.Look([spec]), tmp_path / "a.look")
    assert gs.read_look(tmp_path / "a.look").specs[0].gloss == 1.5


@seeded
@given(st.lists(specs(), min_size=1, max_size=4), values(gs.Controls))
def test_a_look_is_read_back_as_it_was_saved(tmp_path_factory, steps, controls):
    gs.save_look(
        gs.Look(steps, gs.Controls(**controls)), path := tmp_path_factory.mktemp("a") / "a"
    )
    look = gs.read_look(path)
    assert values_of(look.controls, gs.Controls) == controls
    assert look_bytes(look) == path.read_bytes()
    for saved, read in zip(steps, look.specs, strict=True):
        assert (type(read), values_of(read, read)) == (type(saved), values_of(saved, saved))
        for first, second in zip(saved.style, read.style, strict=True):
            assert first.pictures.equal(second.pictures)
            assert first.pictures.stride() == second.pictures.stride()  # kernels round by them
            assert first.region is second.region or first.region.equal(second.region)


@seeded
@given(values(gs.Terms, "source_prompt"), values(TextSpec, "negative", "working_size"))
def test_a_look_keeps_every_setting_of_words(tmp_path_factory, terms, own):
    spec = TextSpec(prompt=[gs.Prompt("Mosaïque", 2)], terms=gs.Terms(**terms), **own)
    gs.save_look(gs.Look([spec]), path := tmp_path_factory.mktemp("a") / "a")
    (read,) = gs.read_look(path).specs
    assert (read.terms, [*read.prompt]) == (spec.terms, spec.prompt)
    assert values_of(read, TextSpec) == values_of(spec, TextSpec)


STEMS = st.text("aAé.1 ", min_size=1, max_size=3).filter(lambda stem: stem[0] != ".")
SUFFIXES = st.sampled_from(["", ".png", ".jpg"]), st.sampled_from([".png", ".JPG", ".mov", ".heic"])


@settings(seeded, max_examples=300)
@given(st.lists(st.tuples(STEMS, *SUFFIXES).map("".join), min_size=1, unique=True))
def test_result_names_are_unique_and_begin_with_their_inputs_stem(names):
    sources = [Path("nowhere", name) for name in names]
    try:
        results = result_names(sources, ".png")
    except gs.StyleError as error:
        assert "two results would be named" in str(error) and len(names) > 1
    else:
        assert len(set(results)) == len(names)
        assert all(x.startswith(y.stem) for x, y in zip(results, sources, strict=True))


@pytest.mark.parametrize("prompts", [["oil"], ["oil", "ink"]])
def test_the_style_terms_weigh_what_they_are_set_to_for_any_number_of_prompts(prompts):
    terms, model = gs.Terms(match_weight=3, direction_weight=3), torch.nn.Identity()
    chain = text_guidance(list(map(gs.Prompt, prompts)), model, model, terms=terms)
    ((guidance, _, _),) = chain.by_region()
    for each in (guidance, guidance.styles):
        assert each.style_share * sum(loss.match_weight for loss in each.styles.losses) == 3


def test_the_names_that_the_command_offers_are_the_real_ones():
    assert {x: (y.title, [*y.known]) for x, y in ROLES.items()} == names.MODELS
    assert ("none", *LAY_INS) == words.LAY_INS
    assert settings_of(words.Sampler)["mode"].choices[1:] == (*MODES,)
    assert settings_of(words.Terms)["layout_detail"].choices == (*DETAILS,)
    assert all(hasattr(speed, f"time_{name}") for name in names.BENCHMARKS)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["text", "--help"], "--lay-in"),
        (["image", "a.png", "b.png", "-o", "c.png", "--strength", "9"], "must be between"),
        (["image", "a.png", "b.png", "-o", "c.png"], "a.png does not exist"),
    ],
)
def test_help_and_refusals_need_no_torch(arguments, said, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    command = [sys.executable, "-m", "geodesic_style.cli", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert said in done.stdout + done.stderr
