"""Few-shot episodes within one person, and the chip's method scored on them in int8."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import gesturec
from gesturec.data.sound import front_end_of
from gesturec.learn.fewshot.adaptation import adapted
from gesturec.learn.fewshot.enrolment import by_label, with_gestures
from gesturec.learn.fewshot.pairs import group
from gesturec.model import REJECTED, load


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--validation", action="store_true", help="score the tuning split")
    arguments.add_argument("--effort", type=float, default=1.0)
    arguments.add_argument("--keep", type=Path, help="a folder to keep and reuse the encoders in")
    return arguments


def episodes(dataset, shots, count):
    """Pairs of support and query indices. A longer list starts with a shorter one's episodes."""
    rng, drawn = np.random.default_rng(shots), []
    for _ in range(count):
        for person in group(dataset).values():
            orders = [rng.permutation(kind) for kind in person.values() if len(kind) > shots]
            support = np.concatenate([order[:shots] for order in orders])
            drawn.append((support, np.concatenate([order[shots:] for order in orders])))
    return drawn


def accuracy(dataset, drawn, name_queries):
    labels = np.array(dataset.labels)
    return np.mean([np.mean(name_queries(s, q) == labels[q]) for s, q in drawn])


class ChipMethod:
    """What `enroll` and `predict --no-reject` do, with the inputs made once."""

    def __init__(self, model, dataset, adapt=False):
        self.model, self.adapt, self.labels = model, adapt, np.array(dataset.labels)
        front_end = model.front_end
        if dataset.sounds:
            front_end = front_end_of(dataset.sounds)
        self.inputs = dataset.inputs(front_end, model.network.input_shape)

    def __call__(self, support, queries, reject=False):
        examples = by_label(self.inputs[support], self.labels[support].tolist())
        model = with_gestures(adapted(self.model, examples) if self.adapt else self.model, examples)
        vectors = model.network.run(model.quantize_inputs(self.inputs[queries]))
        classes = model.classifier.classify(vectors, reject)
        return np.where(classes == REJECTED, "", np.array(model.classifier.names)[classes])

    def rejection(self, drawn):
        """With half of the classes enrolled: the shares of theirs and of others refused."""
        rng, shares = np.random.default_rng(0), []
        for support, queries in drawn:
            names = rng.permutation(np.unique(self.labels[support]))
            known = np.isin(self.labels, names[: len(names) // 2])
            refused = self(support[known[support]], queries, reject=True) == ""
            shares.append((refused[known[queries]].mean(), refused[~known[queries]].mean()))
        lost, caught = np.mean(shares, axis=0)
        return f"rejects {lost:.1%} of enrolled gestures and {caught:.1%} of the others"


def pretrained(name, data, arguments, targets, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(arguments.keep or folder, f"{name}.safetensors")
        if not path.exists():
            start = time.process_time()
            gesturec.pretrain(data, path, effort=arguments.effort, **options)
            targets.at_most(f"pretrain, {name}", 600, time.process_time() - start, "{:.0f} CPU s")
        return load(path)


def enrolled(model, dataset, support, targets, **options):
    """The model that `enroll` writes, timed."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        done = gesturec.enroll(model, dataset.select(support), Path(folder, "model"), **options)
        title = f"enroll, {len(support)} examples"
        targets.at_most(title, 5, time.process_time() - start, "{:.2f} CPU s")
        return load(done.model)
