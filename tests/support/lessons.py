"""Small lessons and configs for the tests of learning."""

from functools import cache
from random import Random

from sklearn.metrics import v_measure_score

from gesturec.data import front_end_for, simulate_strokes
from gesturec.learn import spaces
from gesturec.learn.recipe import prepare
from gesturec.model import FoilFrontEnd

DENSE, SMALL_CAE = 0, 2  # places among the starting points


@cache
def strokes(seed=0):
    return simulate_strokes(360, 12, seed)


def lesson_for(dataset, *, recipe="best", clusters=9, effort=0.002, **options):
    front_end, shape = front_end_for(dataset, FoilFrontEnd())
    return prepare(
        dataset, front_end, shape, recipe=recipe, clusters=clusters, effort=effort, **options
    )


def config_for(recipe, start, **changes):
    return spaces.space(recipe).complete(spaces.starting_points(recipe)[start] | changes, Random(0))


def vectors_of(model, dataset):
    inputs = dataset.inputs(model.front_end, model.network.input_shape)
    return model.network.run(model.quantize_inputs(inputs))


def v_measure(model, dataset):
    found = model.classes().classify(vectors_of(model, dataset), reject=False)
    return v_measure_score(dataset.labels, found)
