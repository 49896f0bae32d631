from random import Random

import pytest

from gesturec_nas import Choice, Infeasible, Problem, Range, Space
from support.toy_search import SPACE, cost, problem


def expected_names(config):
    names = {"family", "rate"}
    if config["family"] != "linear":
        names.add("first")
    if config["family"] == "conv":
        names |= set(["depth", "second", "pool"][: config["depth"]])
    return names


def test_samples_and_mutations_hold_exactly_the_active_parameters():
    random = Random(0)
    for _ in range(300):
        sample = SPACE.sample(random)
        for config in sample, SPACE.mutate(sample, random):
            assert set(config) == expected_names(config)
            assert all(SPACE.parameters[name].allows(value) for name, value in config.items())


def test_narrowing_fixes_values_and_shrinks_ranges():
    space = SPACE.narrowed({"family": "conv", "depth": [1, 3], "first": [9, 4], "rate": 0.01234})
    configs = [space.sample(Random(seed)) for seed in range(200)]
    seen = {name: {config[name] for config in configs} for name in ("depth", "first", "rate")}
    assert seen == {"depth": {1, 3}, "first": set(range(4, 10)), "rate": {0.01234}}


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"width": 3}, "no parameter 'width'; use family"),
        ({"family": "lstm"}, "one or more of"),
        ({"family": []}, "one or more of"),
        ({"first": 64}, "within 2 to 32"),
        ({"first": 2.5}, "within 2 to 32"),
        ({"first": [2, 3, 4]}, "low, high"),
        ({"rate": "fast"}, "must be a number"),
    ],
)
def test_a_wrong_narrowing_names_what_is_allowed(wish, message):
    with pytest.raises(ValueError, match=message):
        SPACE.narrowed(wish)


def test_a_child_must_follow_its_parent():
    with pytest.raises(ValueError, match="after its parent"):
        Space([Range("width", 1, 2, when=("deep", [True])), Choice("deep", (False, True))])


def test_a_corner_that_random_draws_miss_is_found():
    space = Space([Range(name, 1, 20) for name in "abcdef"])
    tight = Problem(space, lambda c: {"size": sum(c.values())}, ["size"], {"size": 9})
    found = tight.feasible_sample(50, Random(0))
    assert len(found) > 3
    assert max(sum(config.values()) for config in found) <= 9


def test_an_impossible_limit_is_named_with_the_least_possible():
    with pytest.raises(Infeasible) as raised:
        problem(size=5, latency=100).feasible_sample(50, Random(0))
    assert raised.value.least == {"size": cost({"family": "linear"})["size"]}


def test_limits_that_fail_only_together_show_the_closest_costs():
    space = Space([Range("a", 0, 10)])
    seesaw = Problem(space, lambda c: {"x": c["a"], "y": 10 - c["a"]}, ["x"], {"x": 4, "y": 4})
    with pytest.raises(Infeasible) as raised:
        seesaw.feasible_sample(50, Random(0))
    assert not raised.value.least
    assert sum(raised.value.closest.values()) == 10
