"""The nodes that try many styles on one sheet, and choose one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from comfy_api.latest import io
from torch import Tensor

from ..api.auditions import MAX_CELLS, VARIABLE, audition, variations
from ..api.looks import Look
from ..api.specs import PaintingSpec
from ..fagstyle.prompts import check_prompts
from ..imaging.references import Style
from ..runtime.errors import InputError
from . import sockets
from .models import STORE
from .progress import host_progress
from .saving import temporary_view
from .sockets import (
    CATEGORY,
    LOOK,
    STYLE,
    aliases,
    as_style,
    from_image,
    to_image,
    validation_result,
    widget,
)

AUDITION = io.Custom("GEOSTYLE_AUDITION")


class Auditioned(NamedTuple):
    sheet: Tensor
    looks: Sequence[Look]
    columns: int


class StyleAudition(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleAudition",
            display_name="Style Audition",
            category=CATEGORY,
            description="Try many paintings on one photo, small, on a labelled contact sheet.",
            search_aliases=aliases("contact sheet", "compare paintings", "XY plot", "grid", "try"),
            is_input_list=True,  # so that a list of paintings makes one sheet
            inputs=[
                io.Image.Input("image", tooltip="The photo to try them on."),
                io.MultiType.Input(
                    "references",
                    types=[STYLE, io.Image],
                    optional=True,
                    tooltip="A batch or a list of paintings, or a chain of Style Reference, which "
                    "keeps their shapes. Each gets a cell of its own.",
                ),
                io.String.Input(
                    "labels",
                    default="",
                    multiline=True,
                    placeholder="labels: one on each line",
                    tooltip="A name on each line, to go under each painting. Empty numbers them.",
                ),
                io.String.Input(
                    "vary",
                    default="",
                    tooltip="Such as strength=0.4,0.7,1 for three cells of each; a semicolon adds "
                    f"another. Of {', '.join(VARIABLE)}.",
                ),
                io.String.Input(
                    "prompts",
                    default="",
                    multiline=True,
                    dynamic_prompts=True,
                    placeholder="prompts: one on each line",
                    tooltip="A style in words on each line. These cells take much longer.",
                ),
                widget(PaintingSpec, "strength"),
                widget(PaintingSpec, "seed", optional=True),
                sockets.controls_input(),
                sockets.model_input("model"),
            ],
            outputs=[
                io.Image.Output(display_name="sheet"),
                AUDITION.Output(display_name="audition", tooltip="For Choose Look."),
            ],
        )

    @classmethod
    def validate_inputs(cls, vary: list[str | None], prompts: list[str | None]) -> bool | str:
        return validation_result(_read, vary=vary[0], prompts=prompts[0])

    @classmethod
    def execute(
        cls, references: list[Style | Tensor] | None = None, **lists: list[Any]
    ) -> io.NodeOutput:
        if many := [name for name, values in lists.items() if len(values) != 1]:
            raise InputError(f"an audition takes one {many[0]}, not a list of them")
        settings = {name: value for name, (value,) in lists.items()}
        settings |= _read(settings["vary"], settings["prompts"])
        paintings = [
            replace(reference, pictures=picture)
            for style in references or ()
            for reference in as_style(style)
            for picture in reference.pictures.split(1)
        ]
        photo, labels = from_image(settings.pop("image")), _lines(settings.pop("labels"))
        settings |= {"models": STORE, "progress": host_progress()}
        cells: list[Any] = []
        sheet = audition(
            photo, paintings, labels=labels, looks=lambda *x: cells.extend(x), **settings
        )
        return io.NodeOutput(to_image(sheet), Auditioned(sheet, *cells))


class ChooseLook(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return io.Schema(
            node_id="GeoStyleChooseLook",
            display_name="Choose Look",
            category=CATEGORY,
            description="Show an audition's sheet, and give the look of the cell that you click.",
            search_aliases=aliases("pick", "select", "contact sheet"),
            is_output_node=True,
            inputs=[
                AUDITION.Input("audition", tooltip="From Style Audition."),
                io.Int.Input(
                    "cell", default=1, min=1, max=MAX_CELLS, tooltip="Row by row. The first is 1."
                ),
            ],
            outputs=[LOOK.Output(display_name="look", tooltip="For Apply Look or Save Look.")],
        )

    @classmethod
    def execute(cls, audition: Auditioned, cell: int) -> io.NodeOutput:
        sheet, looks, columns = audition
        if cell > len(looks):
            raise InputError(f"there is no cell {cell}: the last is {len(looks)}")
        report = {
            "images": [temporary_view(sheet)],
            "cells": [{"count": len(looks), "columns": columns}],
        }
        return io.NodeOutput(looks[cell - 1], ui=report)


def _read(vary: str = "", prompts: str = "") -> dict[str, Any]:
    for prompt in _lines(prompts):
        check_prompts(prompt)
    return {"vary": variations(_lines(vary.replace(";", "\n"))), "prompts": _lines(prompts)}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
