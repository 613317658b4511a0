from dataclasses import dataclass, replace

import pytest
import torch
from support.losses import Formula, restyle
from support.pictures import noise, photo

from geodesic_style.backbones.store import DINO, ModelStore
from geodesic_style.fagstyle.guidance import Guidance, text_guidance
from geodesic_style.fagstyle.losses.base import Loss, Run, View
from geodesic_style.fagstyle.losses.content import ContentLoss
from geodesic_style.fagstyle.losses.self_correlation import SelfCorrelationLoss, correlations
from geodesic_style.fagstyle.losses.style import StyleLoss
from geodesic_style.fagstyle.objective import Objective
from geodesic_style.fagstyle.sampling import Sampling
from geodesic_style.fagstyle.tuning import PAPER, TUNED
from geodesic_style.fagstyle.windows import Surface, Windows
from geodesic_style.runtime.errors import InputError, NonFiniteError

FEW = Windows(across=2, per_step=3, surface=Surface())
SIZE = (96, 96)
WEIGHTS = {
    "match_weight": {"patch match", "surface match"},
    "direction_weight": {"patch direction", "surface direction", "stray subjects"},
    "weight": {"self-correlation", "subject"},
    "zecon_weight": {"ZeCon"},
    "vgg_weight": {"VGG"},
    "pixel_weight": {"pixel"},
}
TERMS = sorted(set.union(*WEIGHTS.values()))


PULLING = ["patch direction", "patch match", "surface direction", "surface match"]
FAINT = dict.fromkeys(PULLING, 0.01)


@dataclass(frozen=True)
class Reweighted(Loss):
    """`loss`, with factors on the weights of single terms and the same random draws."""

    loss: Loss
    factors: dict
    title = property(lambda self: self.loss.title)
    needs_source = False  # or the chain would seem to have no style

    def start(self, run, random):
        evaluate = self.loss.start(run, random)
        return lambda *views: {
            name: term._replace(weight=term.weight * self.factors.get(name, 1))
            for name, term in evaluate(*views).items()
        }


@pytest.fixture(scope="module")
def chain(clip, vgg):
    style, *others = text_guidance("a watercolor painting", clip, vgg).losses
    return (replace(style, windows=FEW), *others)


def final_values(chain, prior, factors):
    """Sum over two seeds, since rounding alone moves the values of one short run."""
    guidance = Guidance(tuple(Reweighted(loss, factors) for loss in chain))
    samplings = (Sampling(steps=7, working_size=96, seed=seed) for seed in range(2))
    runs = [restyle(photo(*SIZE), guidance, prior, each).histories[0] for each in samplings]
    return {name: sum(sum(run[name][-2:]) for run in runs) for name in runs[0]}


@pytest.fixture(scope="module")
def usual(chain, prior):
    return final_values(chain, prior, {})


@pytest.fixture(scope="module")
def faint(chain, prior):
    return final_values(chain, prior, FAINT)


def terms_of(loss, prior, tuning=TUNED):
    views = (View(picture * 2 - 1, prior, SIZE) for picture in (noise(1, 3, *SIZE), photo(*SIZE)))
    return loss.start(
        Run(SIZE, tuning, dino=ModelStore.beside(prior).get(DINO)), torch.Generator()
    )(*views)


def test_every_term_is_active_by_default(usual):
    assert sorted(usual) == sorted([*TERMS, "range"])
    assert min(usual.values()) > 0


@pytest.mark.parametrize("term", [term for term in TERMS if term not in [*PULLING, "ZeCon"]])
def test_raising_a_holding_weight_clearly_lowers_its_term(chain, prior, usual, term):
    assert final_values(chain, prior, {term: 30})[term] < 0.8 * usual[term]


def test_zecons_weight_clearly_lowers_its_term(chain, prior, usual):
    """Its default is already as low as steps of a fixed length can bring it, so it starts lower."""
    assert usual["ZeCon"] < 0.9 * final_values(chain, prior, {"ZeCon": 1 / 30})["ZeCon"]


@pytest.mark.parametrize("term", PULLING)
def test_raising_a_pulling_weight_clearly_lowers_its_term(chain, prior, faint, term):
    """At their defaults these terms take most of the normalised step, so they start lower."""
    # A match is an angle to a text, which no picture comes near, so it cannot fall as far.
    least_gain = 0.02 if "match" in term else 0.06
    assert final_values(chain, prior, FAINT | {term: 3})[term] < (1 - least_gain) * faint[term]


@pytest.mark.parametrize("weight", WEIGHTS)
def test_each_weight_scales_its_own_terms_and_zero_drops_them(chain, prior, weight):
    (loss,) = (loss for loss in chain if hasattr(loss, weight))
    off, usual, raised = (terms_of(replace(loss, **{weight: w}), prior) for w in (0, 1, 3))
    assert set(usual) - set(off) == WEIGHTS[weight]
    for name, term in usual.items():
        assert raised[name].weight == term.weight * (3 if name in WEIGHTS[weight] else 1)


def test_paper_mode_has_the_weights_of_table_iv(chain, prior):
    weights = {n: t.weight for loss in chain for n, t in terms_of(loss, prior, PAPER).items()}
    style = {f"{a} {b}": 20000 for a in ("patch", "surface") for b in ("match", "direction")}
    assert weights == {**style, "self-correlation": 1000, "ZeCon": 1000, "VGG": 1000, "pixel": 100}


def test_without_a_surface_the_style_loss_uses_plain_patches(clip, prior):
    terms = terms_of(StyleLoss(clip, "Mosaic", Windows(2, 2)), prior, PAPER)
    assert set(terms) == {"patch match", "patch direction"}


def test_one_clip_pass_a_step_feeds_every_term(chain, clip, prior, monkeypatch):
    passes, embed = [], clip.embed_pictures
    monkeypatch.setattr(
        clip, "embed_pictures", lambda x: passes.append(x.requires_grad) or embed(x)
    )
    objective = Objective(Guidance(chain), prior, Run(SIZE))
    source = objective.view(photo(*SIZE))
    objective.gradient(source.picture, source)
    assert passes.count(True) == 1


def test_the_order_of_a_chain_does_not_matter(vgg, prior):
    def gradient(*losses):
        objective = Objective(Guidance(losses), prior, Run(SIZE))
        return objective.gradient(noise(1, 3, *SIZE), objective.view(photo(*SIZE)))

    first, second = ContentLoss(vgg), SelfCorrelationLoss()
    assert torch.equal(gradient(first, second), gradient(second, first))


@pytest.mark.parametrize("size", [(256, 256), (1000, 700), (1, 1), (3, 500)])
def test_self_correlation_is_bounded_at_any_size(size):
    assert correlations(noise(1, 4, *size), side=64).shape[-1] <= 1200


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x: x.sum() * torch.nan, "^the faulty term"),
        (lambda x: (x - x.detach()).sum().sqrt(), "^the gradient of the faulty term"),
    ],
)
@pytest.mark.models
def test_a_value_that_is_not_finite_names_its_term(prior, formula, message):
    guidance = Guidance((SelfCorrelationLoss(), Formula("faulty", formula)))
    with pytest.raises(NonFiniteError, match=message):
        restyle(photo(), guidance, prior, Sampling(steps=2, working_size=64))


@pytest.mark.parametrize(("prompt", "cause"), [(" \n", "empty"), ("photo ", "source prompt")])
def test_a_prompt_that_asks_for_nothing_is_refused(clip, prompt, cause):
    with pytest.raises(InputError, match=cause):
        StyleLoss(clip, prompt)


@pytest.mark.parametrize("prompt", ["Gouache à l'été", "{braces} %s", "oil " * 75], ids=len)
def test_unusual_prompts_give_finite_terms(clip, prior, prompt):
    terms = terms_of(StyleLoss(clip, prompt, Windows(1, 1), direction_weight=0), prior)
    assert terms["patch match"].value.isfinite()
