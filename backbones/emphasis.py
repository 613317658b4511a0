"""Weights in a prompt, written as in ComfyUI: `(words)`, `(words:1.4)`, and `\\(` for a bracket."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

BRACKETED = 1.1  # what brackets without a number multiply a weight by
_MARKS = re.compile(r"(\\[()]|:\s*[-+]?(?:\d+\.?\d*|\.\d+)\s*\)|[()])")


class Span(NamedTuple):
    words: str
    weight: float


def spans_of(text: str) -> list[Span]:
    """Split `text` by weight. A number overrides outer brackets; an unpaired bracket is text."""
    words = _MARKS.split(text)  # marks are at the odd places
    weights = [1.0] * len(words)
    opened: list[int] = []
    numbered: set[int] = set()
    for place, part in list(enumerate(words))[1::2]:
        if part[0] == "\\":
            words[place] = part[1]
        elif part == "(":
            opened.append(place)
        elif opened:
            start = opened.pop()
            words[start] = words[place] = ""
            inside = set(range(start, place)) - numbered
            for each in inside:
                weights[each] *= BRACKETED if part == ")" else float(part[1:-1])
            numbered |= set() if part == ")" else inside
    kept = (span for span in map(Span, words, weights) if span.words)
    runs = groupby(kept, key=lambda span: span.weight)
    return [Span("".join(span.words for span in run), weight) for weight, run in runs]


def plain(spans: Iterable[Span]) -> str:
    """Join the words whose weight is not 0."""
    return "".join(span.words if span.weight else " " for span in spans)


def blend_of(text: str) -> list[Span]:
    """Find plain texts whose embeddings, times their weights, add up to that of `text`.

    CLIP gives one vector for a whole text. What some words add is the difference between the text
    with and without them, and their weight scales that.
    """
    spans = spans_of(text)
    without = [
        Span(plain([*spans[:i], Span(words, 0), *spans[i + 1 :]]), 1 - weight)
        for i, (words, weight) in enumerate(spans)
        if weight not in (0, 1) and words.strip()
    ]
    return [Span(plain(spans), 1 - sum(span.weight for span in without)), *without]
