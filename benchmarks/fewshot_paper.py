"""PreGesNet and its ablations, on the first episodes of fewshot_sound.py.

python benchmarks/fewshot_paper.py AIR_DIGITS_FOLDER AIR_HAND_FOLDER [--picture-size 64]
"""

import math
import time

import numpy as np
import torch

from fewshot_episodes import accuracy, episodes
from fewshot_sound import PAPER_EPISODES, sound_parser, splits
from gesturec.data.sound import front_end_of
from gesturec.learn.fewshot.paper import training as stages
from gesturec.learn.fewshot.paper.file import Design
from gesturec.learn.fewshot.paper.inference import Recogniser
from gesturec.learn.fewshot.paper.network import PreGesNet
from gesturec.learn.fewshot.paper.pictures import pictures_of

VARIANTS = {"FiLM, L1": {}, "no FiLM, L1": {"film": False}, "FiLM, L2": {"metric": "l2"}}


def score(recogniser, dataset, pictures):
    def name_queries(support, queries):
        recogniser.enroll([pictures[n] for n in support], [dataset.labels[n] for n in support])
        return np.array(recogniser.classify([pictures[n] for n in queries])[0])

    return accuracy(dataset, episodes(dataset, 2, PAPER_EPISODES), name_queries)


def main():
    arguments = sound_parser(__doc__)
    arguments.add_argument("--picture-size", type=int, default=224)
    arguments.add_argument("--depth", type=int, default=18)
    arguments = arguments.parse_args()
    training, scored = splits(arguments)
    pictures = {
        title: pictures_of(dataset, front_end_of(dataset.sounds).tone_hz)
        for title, dataset in (scored | {"training": training}).items()
    }

    # The variants share the first stage, which FiLM and the metric do not touch.
    torch.manual_seed(0)
    start, size = time.process_time(), (arguments.depth, arguments.picture_size)
    first = PreGesNet(Design(*size, film=False))
    stages.start_from(first.resnet, None)
    steps, tasks = (math.ceil(n * arguments.effort) for n in (stages.STEPS, stages.EPISODES))
    stages.learn_classes(
        first, pictures["training"], training.labels, steps, np.random.default_rng(0)
    )
    print(f"{steps} steps in {time.process_time() - start:.0f} CPU s; then {tasks} episodes")
    people = stages.people_with_tasks(training)
    for name, changes in VARIANTS.items():
        torch.manual_seed(0)
        network = PreGesNet(Design(*size, **changes))
        network.resnet = first.resnet
        stages.learn_to_adapt(
            network, pictures["training"], people, tasks, np.random.default_rng(0)
        )
        recogniser = Recogniser(stages.packaged(network, 19000))
        scores = (f"{t} {score(recogniser, data, pictures[t]):.3f}" for t, data in scored.items())
        print(f"{name:<14}", *scores, flush=True)


if __name__ == "__main__":
    main()
