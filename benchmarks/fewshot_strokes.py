"""Touch gestures from one or two examples, beside $P on the same episodes.

python benchmarks/fewshot_strokes.py DIGILETS.csv MMG.csv PENDIGITS_TRAINING.csv
"""

import numpy as np

import gesturec
from fewshot_episodes import ChipMethod, accuracy, enrolled, episodes, parser, pretrained
from gesturec.data import read
from gesturec.learn.fewshot.pairs import group
from peers import point_cloud
from targets import Targets

EPISODES = 20
MMG_REPEATS = 10


def point_cloud_method(dataset):
    clouds = np.array([point_cloud.cloud(dataset.strokes.gesture(n)) for n in range(len(dataset))])
    labels, table = np.array(dataset.labels), np.zeros((len(dataset),) * 2, np.float32)
    for person in group(dataset).values():
        own = np.concatenate(list(person.values()))
        table[np.ix_(own, own)] = point_cloud.distances(clouds[own])
    return lambda support, queries: labels[support][table[np.ix_(queries, support)].argmin(axis=1)]


def compare(title, dataset, encoders):
    methods = {name: ChipMethod(model, dataset) for name, model in encoders.items()}
    rivals, scores = methods | {"$P": point_cloud_method(dataset)}, {}
    print(f"{title}: {len(set(dataset.labels))} classes, {len(set(dataset.users))} people")
    for shots in (1, 2, 3):
        drawn = episodes(dataset, shots, EPISODES)
        for name, method in rivals.items():
            scores[name, shots] = accuracy(dataset, drawn, method)
            rejection = method.rejection(drawn[: len(drawn) // 4]) if name in methods else ""
            print(f"  {shots} shot  {name:<12}{scores[name, shots]:.3f}  {rejection}", flush=True)
    return scores


def main():
    arguments = parser(__doc__)
    for name in ("digilets", "mmg", "pendigits"):
        arguments.add_argument(name)
    arguments, targets = arguments.parse_args(), Targets()
    encoders = {
        "simulated": pretrained("simulated strokes", None, arguments, targets),
        "pendigits": pretrained("pendigits", arguments.pendigits, arguments, targets),
    }

    letters = read(arguments.digilets)
    tuning = np.isin(letters.users, sorted(set(letters.users))[::3])
    letters = letters.select(np.char.islower(letters.labels) & (tuning == arguments.validation))
    scores = compare("DigiLeTs lower case", letters, encoders)
    for name in encoders:
        for shots, wanted in ((1, 0.93), (2, 0.96)):
            title, score = f"letters, {shots} shot, {name}", scores[name, shots]
            targets.at_least(title, wanted, score, "{:.3f}")
            share = (1 - score) / (1 - scores["$P", shots])
            targets.at_most(f"{title}: errors over $P's", 0.5, share, "{:.2f}")

    if not arguments.validation:
        symbols, rng = read(arguments.mmg), np.random.default_rng(0)
        kinds = [kind for person in group(symbols).values() for kind in person.values()]
        chosen = np.concatenate([rng.permutation(kind)[:MMG_REPEATS] for kind in kinds])
        compare("MMG finger symbols", symbols.select(chosen), encoders)

    model = enrolled(encoders["pendigits"], letters, episodes(letters, 2, 1)[0][0], targets)
    cost = gesturec.profile(model)
    print(f"{cost.cycles:,} cycles, {cost.flash_bytes:,} bytes of flash, {cost.ram_bytes:,} of RAM")
    targets.at_most("latency with 26 letters (modelled)", 1, cost.latency_ms, "{:.2f} ms")
    targets.conclude()


if __name__ == "__main__":
    main()
