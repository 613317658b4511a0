"""Charts and contact sheets drawn as pictures, which every ComfyUI frontend can show."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor

from .files import from_pil, to_pil

PAPER, INK, RULE = "#202124", "#e8eaed", "#5f6368"
COLOURS = ("#8ab4f8", "#f28b82", "#fdd663", "#81c995")
PANEL_WIDTH, PANEL_HEIGHT, COLUMNS = 300, 170, 3
CELL = 288
GAP, THUMBNAIL, LINE = 8, 84, 20  # px, of a labelled cell
UNIFONT = Path(__file__).parents[1] / "assets/unifont.woff"
Point = Sequence[float]
Cell = Image.Image


def _canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (width, height), PAPER)
    draw = ImageDraw.Draw(image)
    draw.font = ImageFont.load_default(15)
    return image, draw


@cache
def _font(ascii_only: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Load Pillow's font for ASCII, which is all that it has, and Unifont for other text."""
    return ImageFont.load_default(15) if ascii_only else ImageFont.truetype(UNIFONT, 16)


def line_panels(series: Mapping[str, Sequence[float]]) -> Tensor:
    """Plot each series in a panel of its own, headed by its first and last value."""
    rows = max(1, math.ceil(len(series) / COLUMNS))
    image, draw = _canvas(COLUMNS * PANEL_WIDTH, rows * PANEL_HEIGHT)
    if not series:
        draw.text((12, 12), "No step was taken.", INK)
    for i, (name, values) in enumerate(series.items()):
        left, top = i % COLUMNS * PANEL_WIDTH + 12, i // COLUMNS * PANEL_HEIGHT + 32
        width, height = PANEL_WIDTH - 24, PANEL_HEIGHT - 44
        draw.text((left, top - 22), f"{name}: {values[0]:.3g} to {values[-1]:.3g}", INK)
        draw.rectangle((left, top, left + width, top + height), outline=RULE)
        high, span = max(values), max(values) - min(values)
        points = [
            (
                left + width * step / max(1, len(values) - 1),
                top + height * ((high - value) / span if span else 0.5),
            )
            for step, value in enumerate(values)
        ]
        draw.line(points, COLOURS[0], width=2)
        for x, y in points[:: max(1, len(points) - 1)]:
            draw.ellipse((x - 4, y - 4, x + 4, y + 4), COLOURS[0])
    return from_pil(image)


def scatter(groups: Mapping[str, Sequence[Point]], caption: str, side: int = 640) -> Tensor:
    """Plot named groups of points, with the origin in the centre and one scale for both axes."""
    image, draw = _canvas(side, side)
    reach = max(abs(c) for points in groups.values() for point in points for c in point) or 1
    for i, (name, points) in enumerate(groups.items()):
        colour = COLOURS[i % len(COLOURS)]
        draw.text((12, 10 + 20 * i), name, colour)
        for point in points:
            x, y = (side / 2 + (side / 2 - 56) * c / reach for c in point)
            draw.ellipse((x - 4, y - 4, x + 4, y + 4), colour)
    draw.text((12, side - 28), caption, INK)
    return from_pil(image)


def with_squares(picture: Tensor, squares: Sequence[Point]) -> Tensor:
    """Outline squares (centre x, centre y, side), each a little inset, to tell them apart."""
    image = to_pil(picture)
    draw = ImageDraw.Draw(image)
    for i, (x, y, side) in enumerate(squares):
        shade = i % len(COLOURS)
        reach = side * (0.49 - 0.012 * shade)
        draw.rectangle((x - reach, y - reach, x + reach, y + reach), outline=COLOURS[shade])
    return from_pil(image)


def card(lines: Sequence[str]) -> Tensor:
    image, draw = _canvas(PANEL_WIDTH, 24 + 30 * len(lines))
    draw.text((16, 12), "\n".join(lines), INK, ImageFont.load_default(22), spacing=9)
    return from_pil(image)


def cell(picture: Tensor, caption: Sequence[str]) -> Cell:
    """Draw a square cell of a contact sheet, with a title and up to eight scores below it."""
    image, draw = _canvas(CELL, CELL + 100)
    small = ImageOps.contain(to_pil(picture).convert("RGBA"), (CELL - 4, CELL - 4))
    image.paste(small, ((CELL - small.width) // 2, CELL - 2 - small.height), small)
    for i, line in enumerate([caption[0], "", *caption[1:]]):
        draw.text((6 + i % 2 * CELL // 2, CELL + i // 2 * 19), line, INK, _font(line.isascii()))
    return image


def labelled(picture: Tensor, reference: Tensor | None, title: str, note: str, side: int) -> Cell:
    """Draw a cell at least `side` wide: `picture` above its reference's thumbnail and a label."""
    shown = to_pil(picture).convert("RGBA")
    image, draw = _canvas(max(shown.width, side) + GAP, shown.height + THUMBNAIL + 3 * GAP)
    image.paste(shown, ((image.width - shown.width) // 2, GAP // 2), shown)
    left, top = GAP // 2, shown.height + 3 * GAP // 2
    if reference is not None:
        small = ImageOps.contain(to_pil(reference).convert("RGBA"), (THUMBNAIL, THUMBNAIL))
        image.paste(small, (left, top), small)
        left += THUMBNAIL + GAP
    for text, colour in ((title, INK), (note, COLOURS[0])):
        for line in _wrap(text, image.width - left - GAP, 2 if note else 4):
            draw.text((left, top), line, colour, _font(text.isascii()))
            top += LINE
    return image


def _wrap(text: str, width: int, most: int) -> list[str]:
    """Wrap to `most` lines. A long text loses its middle, as names often differ at their end."""
    font, lines = _font(text.isascii()), list[str]()
    text = unicodedata.normalize("NFC", " ".join(text.split())).encode(errors="replace").decode()
    while text and len(lines) < most - 1:
        end = next((n for n in range(1, len(text)) if font.getlength(text[: n + 1]) > width), None)
        space = text.rfind(" ", end // 2, end + 1) if end else -1
        end = space if space > 0 else end or len(text)
        lines.append(text[:end])
        text = text[end:].lstrip()
    text = text[-width:]
    while font.getlength(text) > width:
        text = "..." + text[4:]
    return [*lines, text] if text else lines


def contact_sheet(cells: Sequence[Cell], columns: int) -> Tensor:
    """Lay out cells of one size, row by row."""
    width, height = cells[0].size
    image, _ = _canvas(columns * width, math.ceil(len(cells) / columns) * height)
    for i, each in enumerate(cells):
        image.paste(each, (i % columns * width, i // columns * height))
    return from_pil(image)
