"""A loss that needs no network, for tests of everything around the losses."""

from dataclasses import dataclass

from geodesic_style.fagstyle.guidance import Guidance
from geodesic_style.fagstyle.losses.base import Loss, Term


@dataclass(frozen=True)
class Formula(Loss):
    name: str
    formula: object
    title = "Formula"
    needs_source = False

    def start(self, run):
        return lambda result, source: {self.name: Term(self.formula(result.picture), 1.0)}


REDDER = Guidance((Formula("blue minus red", lambda x: (x[:, 2] - x[:, 0]).mean()),))
