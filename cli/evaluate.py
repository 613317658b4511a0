"""`geodesic-style evaluate` and `ablate`."""

import argparse
import csv
import io
from functools import partial
from pathlib import Path

from torch import Tensor

from ..backbones.clip import check_prompt, load_clip
from ..backbones.vgg import load_vgg
from ..evaluation.ablation import VARIANTS, ablate
from ..evaluation.metrics import JUDGE, Scores, as_lines, mean_scores, score
from ..fagstyle.guidance import Guidance, text_guidance
from ..fagstyle.priors import load_prior
from ..fagstyle.restyle import restyler
from ..fagstyle.sampling import Sampling
from ..imaging.files import read_picture, write_picture
from ..imaging.plots import Cell, cell, contact_sheet
from ..runtime.atomic import atomic_write, remove_partial_files
from ..runtime.devices import choose_device
from ..runtime.errors import InputError
from ..runtime.locks import sole_writer
from .common import add_clip, add_device, add_vgg, progress_bar
from .failures import Failures, collect_failures, report
from .folders import companions, pictures_at
from .record import recorded
from .settings import settings_of

MAX_ROWS = 100  # of the contact sheet


def register(commands: argparse._SubParsersAction) -> None:
    evaluate = commands.add_parser(
        "evaluate",
        help="score results with the papers' metrics",
        description="Write scores.csv and sheet.png. Files in folders are paired by name.",
    )
    _add_shared(evaluate, "a folder for the table and the sheet", prompts_needed=False)
    add_clip(evaluate, JUDGE)
    add = evaluate.add_argument
    add("results", nargs="+", type=Path, metavar="RESULT", help="a result, or a folder of them")
    add("--style", type=Path, help="the painting, or a folder of them; adds CF, GE and LP")
    add("--overwrite", action="store_true", help="replace the table and the sheet")
    evaluate.set_defaults(run=run_evaluation)

    ablation = commands.add_parser(
        "ablate",
        help="restyle with parts of FAGStyle left out",
        description="Make a folder of results for each variant, at equal SSIM, for `evaluate`. "
        "Run the same command again to resume.",
    )
    _add_shared(ablation, "a folder for the variants' folders", prompts_needed=True)
    add_clip(ablation)
    add = ablation.add_argument
    add("--steps", type=int, default=Sampling.steps, help="default %(default)s")
    add("--working-size", type=int, default=0, metavar="PX", help="automatic by default")
    ablation.set_defaults(run=run_ablation)


def _add_shared(parser: argparse.ArgumentParser, out: str, prompts_needed: bool) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a photo, or a folder of them")
    parser.add_argument("-o", "--out", required=True, type=Path, help=out)
    add = parser.add_mutually_exclusive_group(required=prompts_needed).add_argument
    add("--prompt", help="the style of all pictures")
    add("--prompts", type=Path, metavar="FILE", help="UTF-8, a line for each picture in name order")
    add_vgg(parser)
    add_device(parser)


def _prompts(arguments: argparse.Namespace, count: int) -> list[str]:
    prompts = [arguments.prompt or ""] * count
    if path := arguments.prompts:
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text: save it in that encoding") from None
        prompts = [line.strip() for line in lines if line.strip()]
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
    for path in (table, sheet):
        if path.exists() and not arguments.overwrite:
            raise InputError(f"{path} exists already: choose another folder, or add --overwrite")
    inputs = [*sources, *styles, *(path for paths in columns.values() for path in paths)]
    if sheet.exists() and any(map(sheet.samefile, inputs)):
        raise InputError(f"{sheet} is an input, and inputs are never overwritten")
    device = choose_device(arguments.device)
    clip = load_clip(arguments.clip).to(device) if any(prompts) else None
    vgg = load_vgg(arguments.vgg).to(device) if styles else None

    scores: dict[Path, dict[Path, Scores]] = {place: {} for place in columns}
    rows, failures = list[list[Cell]](), Failures()
    with progress_bar("scoring") as progress:
        for index, (source, prompt) in enumerate(zip(sources, prompts, strict=True)):
            with collect_failures(failures, [source]):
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
    return report(failures, len(sources))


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
    sources, device = pictures_at(arguments.input), choose_device(arguments.device)
    prompts, prior = _prompts(arguments, len(sources)), load_prior().to(device)
    models = load_clip(arguments.clip).to(device), load_vgg(arguments.vgg).to(device)

    def paint(picture: Tensor, guidance: Guidance, strength: float) -> Tensor:
        sampling = Sampling(strength, steps=arguments.steps, working_size=arguments.working_size)
        with progress_bar(f"strength {strength:.2f}") as progress:
            return restyler(guidance, prior, sampling)(picture, progress)

    def target(source: Path, variant: str) -> Path:
        return arguments.out / variant / f"{source.name}.png"

    wanted = {target(source, name): {"source": source} for source in sources for name in VARIANTS}
    settings, failures = settings_of(arguments, [prior, *models]), Failures()
    with sole_writer(arguments.out), recorded(arguments.out, settings, wanted, True) as done:
        for name in VARIANTS:
            remove_partial_files(arguments.out / name)
        for source, prompt in zip(sources, prompts, strict=True):
            if all(target(source, name) in done for name in VARIANTS):
                continue
            with collect_failures(failures, [source]):
                picture, full = read_picture(source), text_guidance(prompt, *models)
                for name, result, strength in ablate(picture, full, partial(paint, picture)):
                    if (path := target(source, name)) not in done:
                        write_picture(result, path)
                        print(f"{path} at strength {strength:.2f}", flush=True)
    return report(failures, len(sources))
