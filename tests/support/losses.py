"""A loss that needs no network, for tests of everything around the losses."""

from dataclasses import dataclass
from typing import NamedTuple

from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.base import Loss, Term
from geodesic_style.fagstyle.restyle import restyler
from geodesic_style.imaging.controls import Controls
from geodesic_style.runtime.progress import quiet


@dataclass(frozen=True)
class Formula(Loss):
    name: str
    formula: object
    title = "Formula"
    needs_source = False

    def start(self, run, random):
        return lambda result, source: {self.name: Term(self.formula(result.picture), 1.0)}


class Restyled(NamedTuple):
    pictures: object
    histories: list


def restyle(pictures, guidance, prior, sampling, progress=quiet, controls=Controls()):
    histories = []
    paint = restyler(guidance, prior, sampling, controls, histories.append)
    return Restyled(paint(pictures, progress), histories)


REDDER = Guidance((Formula("blue minus red", lambda x: (x[:, 2] - x[:, 0]).mean()),))
