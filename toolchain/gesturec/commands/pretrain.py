"""Train an encoder that `enroll` can teach gestures from a few examples."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gesturec.data import Dataset, DataSource, front_end_for, parse_foil, read
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.learn.fewshot.paper import file as paper_file
from gesturec.learn.spaces import Recipe, check_effort, check_recipe
from gesturec.model import FoilFrontEnd, SoundFrontEnd, save
from gesturec.model.file import destination


@dataclass(frozen=True)
class Pretraining:
    """`gestures` counts the real ones. `tone_hz` is None for strokes."""

    model: Path
    recipe: str
    gestures: int
    tone_hz: int | None
    weight_bytes: int


def pretrain(
    data: DataSource | None,
    output: PathLike,
    *,
    recipe: Recipe = "best",
    tone: int | None = None,
    rate: int | None = None,
    foil: str = "9x13",
    seed: int = 0,
    effort: float = 1.0,
    depth: int = 18,
    picture_size: int = 224,
    no_film: bool = False,
    metric: Literal["l1", "l2"] = "l1",
    weights: PathLike | None = None,
) -> Pretraining:
    """Without data it learns from simulated strokes, or from simulated sound if given a tone."""
    check_recipe(recipe)
    check_effort(effort)
    output = destination(output)
    design = paper_file.Design(depth, picture_size, not no_film, metric)
    if recipe == "best" and (design != paper_file.Design() or weights):
        raise InputError(
            "--depth, --picture-size, --no-film, --metric and --weights belong to --recipe paper"
        )
    touch = replace(parse_foil(foil), directions=True)
    dataset = None if data is None else read(data, foil=touch)
    count = len(dataset) if dataset else 0

    if recipe == "paper":
        if dataset is None:
            raise InputError("the paper's recipe needs DATA: a folder of labelled WAV or PNG files")
        from gesturec.learn.fewshot.paper.training import pretrain_paper

        tone = _sound_settings(dataset, tone, rate).tone_hz
        paper = pretrain_paper(dataset, design, tone, seed, effort, weights)
        size = sum(values.nbytes for _, values in paper.weights)
        return Pretraining(paper_file.save(paper, output), recipe, count, tone, size)

    front_end = _front_end(dataset, touch, tone, rate)
    from gesturec.learn.fewshot.pretraining import pretrain_encoder

    model = pretrain_encoder(dataset, front_end, seed, effort)
    tone = front_end.tone_hz if isinstance(front_end, SoundFrontEnd) else None
    return Pretraining(save(model, output), recipe, count, tone, model.weight_bytes)


def _front_end(
    dataset: Dataset | None, foil: FoilFrontEnd, tone: int | None, rate: int | None
) -> FoilFrontEnd | SoundFrontEnd:
    if dataset and dataset.strokes is None and dataset.sounds is None:
        raise InputError(
            f"`pretrain` learns from strokes or WAV files, not {dataset.kind}: for pictures of "
            "spectrograms, use --recipe paper"
        )
    if (dataset and dataset.sounds) or (dataset is None and (tone, rate) != (None, None)):
        return _sound_settings(dataset, tone, rate)
    if (tone, rate) != (None, None):
        raise InputError("--tone and --rate are for sound, but the data holds touch gestures")
    if dataset is None:
        return foil
    fitted, _ = front_end_for(dataset, foil)
    assert isinstance(fitted, FoilFrontEnd)
    return fitted


def _sound_settings(dataset: Dataset | None, tone: int | None, rate: int | None) -> SoundFrontEnd:
    from gesturec.data.sound import front_end_of

    found = front_end_of(dataset.sounds, tone) if dataset and dataset.sounds else SoundFrontEnd()
    return found.retuned(tone, rate)
