"""Sound gestures from two examples, and what they cost on the emulated S32K142.

python benchmarks/fewshot_sound.py AIR_DIGITS_FOLDER AIR_HAND_FOLDER
"""

import numpy as np

import gesturec
from fewshot_episodes import ChipMethod, accuracy, enrolled, episodes, parser, pretrained
from gesturec.data import read
from targets import Targets

EPISODES = 30
PAPER_EPISODES = 8  # FiLM makes the ResNet encode every query anew in each episode
HAND_GESTURES = ("push", "pull", "dtap", "whip", "circle", "erase", "wobble", "click")


def sound_parser(description):
    arguments = parser(description)
    arguments.add_argument("air_digits")
    arguments.add_argument("air_hand")
    return arguments


def splits(arguments):
    """The training digits, and the two sets to score. Tuning sees no test recording."""
    digits, hand = read(arguments.air_digits), read(arguments.air_hand)
    training, scored = ("p1 p3", "p2 p4") if arguments.validation else ("p1 p2 p3 p4", "p5 p6 p7")
    wanted = np.isin(hand.labels, HAND_GESTURES) != arguments.validation
    return digits.select(np.isin(digits.users, training.split())), {
        "air-digits": digits.select(np.isin(digits.users, scored.split())),
        "air-hand": hand.select(wanted & np.char.startswith(hand.users, "a")),
    }


def main():
    arguments, targets = sound_parser(__doc__).parse_args(), Targets()
    training, scored = splits(arguments)
    encoders = {
        "simulated": pretrained("simulated sound", None, arguments, targets, tone=19000),
        "digits": pretrained("air-digits", training, arguments, targets),
    }
    scores = {}
    for title, dataset in scored.items():
        people, drawn = len(set(dataset.users)), episodes(dataset, 2, EPISODES)
        print(f"{title}: {len(set(dataset.labels))} classes, {people} people")
        for name, model in encoders.items():
            method = ChipMethod(model, dataset)
            plain = accuracy(dataset, drawn, method)
            method.adapt = True
            scores[title, name] = accuracy(dataset, drawn, method)
            first = drawn[: PAPER_EPISODES * people]
            print(
                f"  {name:<10}{scores[title, name]:.3f}; not adapted {plain:.3f}; on the paper's "
                f"episodes {accuracy(dataset, first, method):.3f}; {method.rejection(first)}",
                flush=True,
            )
    targets.at_least("air-digits, 2 shots", 0.91, scores["air-digits", "digits"], "{:.3f}")
    targets.at_least("air-hand, 2 shots", 0.70, scores["air-hand", "digits"], "{:.3f}")

    digits = scored["air-digits"]
    support, queries = episodes(digits, 2, 1)[0]
    model = enrolled(encoders["digits"], digits, support, targets)
    cost, board = gesturec.profile(model), gesturec.verify(model, digits.select(queries[::60]))
    print(f"{cost.cycles:,} cycles, {cost.flash_bytes:,} bytes of flash, {cost.ram_bytes:,} of RAM")
    # The board counts its cycles without flash wait states; the profile has the encoder's.
    answer = board.answer_cycles + cost.cycles_with_flash - cost.cycles
    targets.at_most("mismatches on the emulated board", 0, board.mismatches, "{}")
    targets.at_most("answer (modelled)", 20, 1000 * answer / board.clock_hz, "{:.1f} ms")
    targets.at_most("front end's load (modelled)", 0.3, board.front_end_load, "{:.1%}")
    targets.conclude()


if __name__ == "__main__":
    main()
