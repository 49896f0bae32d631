"""The report, read back with an HTML parser."""

import base64
import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from gesturec.limits import Limits
from gesturec.model import ArrayFrontEnd, Classifier, Model, Network, Quantization, Reshape
from gesturec.report import BoardCheck, LayerCost, Score, render
from gesturec.report.clusters import Survey
from gesturec.report.scales import Axis
from support.reports import report_content

CENTROIDS = np.array([[0, 0], [40, 0], [0, 90]], np.int8)


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.elements, self._texts = [], []
        self.feed(render(content))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.lasttag != "style":
            self._texts.append(text)


def content(points=None, names=("a", "b", "c"), **changes):
    """A model whose vector is its input, so that every distance is plain to see."""
    if points is None:
        points = np.repeat(CENTROIDS, 10, axis=0) + np.random.default_rng(0).normal(0, 2, (30, 2))
    network = Network((1, 1, 2), [Reshape(shape=(1, 1, 2))], Quantization())
    classifier = Classifier(names, CENTROIDS, max_distances=np.full(3, 400, np.int32))
    model = Model(ArrayFrontEnd((2,)), network, classifier)
    return report_content(model, np.reshape(points, (-1, 1, 1, 2)).astype(np.float32), **changes)


def test_the_page_states_the_figures_and_what_they_rest_on():
    text = Page(content(simulated=True)).text
    for fact in [
        "Float 0.941",
        "Board 0.940 emulated 3.1% rejected",
        "Emulated board",
        "Cycles are modelled",
        "Simulated data",
        "Weights 6,049 bytes 6,130 bytes 98.7% 5,710 bytes",
        "dense 28 3,584 3,696 4,200 13.4%",
        "3 clusters in 30 gestures",
        "0.70 low",
    ]:
        assert fact in text


def test_a_real_board_that_disagrees_is_not_called_verified():
    check = BoardCheck("s32k142 on COM3", emulated=False, checked=50, mismatches=2)
    text = Page(content(check=check, limits=Limits(ram_bytes=1000))).text
    assert "Failed. 2 of the board's answers" in text
    assert "RAM 1,204 bytes 1,000 bytes over" in text
    assert not any(word in text for word in ("Verified", "mulated board", "Simulated data"))


def test_without_labels_the_page_says_so_and_shows_the_rejected_share():
    scores = {"float": Score(None), "int8": Score(None, 0.04), "board": Score(None, 0.04)}
    text = Page(content(scores=scores, trials=(), stability=(), formula={})).text
    assert "no V-measure" in text
    assert "int8 4%" in text
    assert "None" not in text


def test_user_text_stays_text_and_nothing_is_fetched():
    evil = '"><script src=//x>{{7*7}}</style>'
    plain = content()
    page = Page(
        content(
            names=(evil, "b", "c"),
            title=evil,
            scored_on=evil,
            labels=[evil, "x", "x"] * 10,
            check=BoardCheck(evil, True, 1, 0),
            layers=[LayerCost(evil, 1, method=evil)],
            trials=[replace(trial, network=evil) for trial in plain.trials],
            settings={evil: evil},
        )
    )
    assert page.text.count(evil) >= 10
    assert not {"script", "link", "iframe", "a"} & {tag for tag, _ in page.elements}
    sources = [attributes["src"] for _, attributes in page.elements if "src" in attributes]
    assert sources
    for source in sources:
        encoded = source.removeprefix("data:image/png;base64,")
        assert Image.open(io.BytesIO(base64.b64decode(encoded, validate=True))).size == (2, 1)


def test_typical_gestures_are_central_and_doubtful_ones_marginal():
    points = [(18, 0), (1, 0), (-30, 0), (2, 0), (0, 0), (-9, 0), (40, 0)]
    labels = ["between", "near", "far", "near", "centre", "behind", "other"]
    first, second, empty = Survey(content(points, labels=labels)).clusters()
    assert (first.size, first.rejected, first.label, first.purity) == (6, 1, "near", 2 / 6)
    assert [example.label for example in first.typical] == ["centre", "near", "near"]
    doubtful = [(example.label, example.rejected) for example in first.doubtful]
    assert doubtful == [("between", False), ("behind", False), ("far", True)]
    assert (second.size, empty.size, empty.typical) == (1, 0, [])


def test_the_map_puts_gestures_beside_their_own_centroid():
    found = Survey(content()).map()
    nearest = np.linalg.norm(found.places[:, None] - found.centres, axis=2).argmin(axis=1)
    assert nearest.tolist() == found.classes.tolist()


@pytest.mark.parametrize("count", [1, 40])
def test_identical_gestures_and_a_single_trial_still_make_a_page(count):
    page = Page(content(np.zeros((count, 2)), trials=content().trials[:1]))
    assert "1 trial finished" in page.text
    assert not any("nan" in str(a.get("cx")) for _, a in page.elements)


def test_every_axis_has_a_few_ticks_within_it():
    random = np.random.default_rng(0)
    for low, ratio in 10 ** (random.uniform((-5, -4), (5, 1), (200, 2))):
        axis = Axis.around([low, low * ratio])
        places = [axis.place(tick) for tick in axis.ticks()]
        assert 2 <= len(places) <= 6
        assert 0 <= min(places) <= max(places) <= 100
