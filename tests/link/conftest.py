import pytest

from gesturec.model import FoilFrontEnd, Model
from support.boards import HostBoard
from support.networks import Builder, gesture_model


@pytest.fixture(scope="session")
def model():
    return gesture_model()


@pytest.fixture(scope="session")
def encoder():
    """A model with no classes, as `pretrain` makes."""
    return Model(FoilFrontEnd(), Builder((13, 9, 1), 1, binary=True).dense(32).network)


@pytest.fixture
def board(model):
    return HostBoard(model)


@pytest.fixture(autouse=True)
def _saved_mismatches_stay_out_of_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
