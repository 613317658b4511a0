"""`geodesic-style evaluate` and `ablate`."""

import argparse
import csv
import io
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from torch import Tensor

from ..api.files import models_of
from ..backbones.clip import check_prompt
from ..backbones.store import CLIP, VGG, ModelStore
from ..batch.failures import Failures
from ..batch.folders import companions, pictures_at
from ..batch.record import Record, describe, note_made
from ..batch.replacing import Verdict, require_replaceable
from ..evaluation.ablation import VARIANTS, ablate
from ..evaluation.metrics import Scores, as_lines, mean_scores, score
from ..fagstyle.guidance import Guidance, text_guidance
from ..fagstyle.priors import PRIOR
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import Sampling
from ..imaging.files import read_picture, write_picture
from ..imaging.plots import Cell, cell, contact_sheet
from ..runtime.atomic import atomic_write, remove_partial_files
from ..runtime.errors import InputError
from ..runtime.locks import sole_writer
from .options import read_prompts
from .output import announce, progress_bar, summarise

MAX_ROWS = 100  # of the contact sheet


def _prompts(arguments: argparse.Namespace, count: int) -> list[str]:
    prompts = [arguments.prompt or ""] * count
    if path := arguments.prompts:
        prompts = read_prompts(path)
        if len(prompts) != count:
            raise InputError(f"{path} has {len(prompts)} prompts for {count} pictures")
    for prompt in prompts:
        check_prompt(prompt)
    return prompts


def run_evaluation(arguments: argparse.Namespace) -> int:
    sources, table = pictures_at(arguments.input), arguments.out / "scores.csv"
    sheet, prompts = arguments.out / "sheet.png", _prompts(arguments, len(sources))
    columns = {place: companions(sources, place, "result") for place in arguments.results}
    styles = companions(sources, arguments.style, "style") if arguments.style else []
    inputs = [*sources, *styles, *(path for paths in columns.values() for path in paths)]
    require_replaceable([table, sheet], inputs, "overwrite" if arguments.overwrite else "refuse")
    models = ModelStore.beside(device=arguments.device)
    clip = models.get(CLIP, arguments.clip) if any(prompts) else None
    vgg = models.get(VGG, arguments.vgg) if styles else None

    scores: dict[Path, dict[Path, Scores]] = {place: {} for place in columns}
    rows, failures = list[list[Cell]](), Failures(announce)
    with progress_bar("scoring") as progress:
        for index, (source, prompt) in enumerate(zip(sources, prompts, strict=True)):
            with failures.collect([source]):
                photo, own = read_picture(source), {}
                row, words = [cell(photo, [source.name, prompt])], (prompt, clip) if clip else None
                pictures = (read_picture(styles[index]), vgg) if vgg else None
                row += [cell(pictures[0], [styles[index].name])] if pictures else []
                for place, paths in columns.items():
                    result = read_picture(paths[index])
                    [own[place]] = score(result, photo, words, pictures)
                    row.append(cell(result, [place.name, *as_lines(own[place])]))
                for place in columns:  # all or none, so that the means are of the same pictures
                    scores[place][source] = own[place]
                rows += [row] if len(rows) < MAX_ROWS else []
                progress(index + 1, len(sources), photo)

    if rows:
        _write_table(table, scores)
        write_picture(contact_sheet([each for row in rows for each in row], len(rows[0])), sheet)
        for place, each in scores.items():
            print(f"{place}: {', '.join(as_lines(mean_scores([*each.values()])))}")
        print(table, sheet, sep="\n")
    return summarise(failures.causes, len(sources))


def _write_table(path: Path, scores: dict[Path, dict[Path, Scores]]) -> None:
    def text(name: object) -> str:
        """A spreadsheet would run a name that begins like a formula."""
        return f"'{name}" if str(name).lstrip().startswith(tuple("=+-@")) else str(name)

    writer = csv.writer(lines := io.StringIO())
    first = next(row for rows in scores.values() for row in rows.values())
    writer.writerow(["results", "picture", *first])
    for place, rows in scores.items():
        for source, row in rows.items():
            writer.writerow([text(place), text(source.name), *(f"{x:.4f}" for x in row.values())])
    with atomic_write(path) as file:
        file.write(lines.getvalue().encode("utf-8-sig", "replace"))


def run_ablation(arguments: argparse.Namespace) -> int:
    sources, store = pictures_at(arguments.input), ModelStore.beside(device=arguments.device)
    prompts, prior = _prompts(arguments, len(sources)), store.get(PRIOR)
    models = store.get(CLIP, arguments.clip), store.get(VGG, arguments.vgg)

    def paint(picture: Tensor, guidance: Guidance, strength: float) -> Tensor:
        sampling = Sampling(strength, steps=arguments.steps, working_size=arguments.working_size)
        with progress_bar(f"strength {strength:.2f}") as progress:
            return restyler(guidance, prior, sampling)(picture, progress)

    def target(source: Path, variant: str) -> Path:
        return arguments.out / variant / f"{source.name}.png"

    wanted = {target(source, name): {"source": source} for source in sources for name in VARIANTS}
    settings = {x: getattr(arguments, x) for x in ("prompt", "prompts", "steps", "working_size")}
    settings = describe({"command": "evaluate", **settings, **models_of([prior, *models])})
    out, failures = arguments.out, Failures(announce)
    with sole_writer(out), ExitStack() as held:
        verdicts = (record := Record(out, settings, "resume")).enter(wanted)
        done = {path for path, verdict in verdicts.items() if verdict is not Verdict.MAKE}
        held.enter_context(record.saved())
        for name in VARIANTS:
            remove_partial_files(arguments.out / name)
        for source, prompt in zip(sources, prompts, strict=True):
            if all(target(source, name) in done for name in VARIANTS):
                continue
            with failures.collect([source]):
                picture, full = read_picture(source), text_guidance(prompt, *models)
                for name, result, strength in ablate(picture, full, partial(paint, picture)):
                    if (path := target(source, name)) not in done:
                        write_picture(result, path)
                        note_made(out, path)
                        print(f"{path} at strength {strength:.2f}", flush=True)
    return summarise(failures.causes, len(sources))
