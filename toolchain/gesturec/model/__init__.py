"""The integer model: plain data, whose meaning the NumPy simulator defines bit for bit."""

from gesturec.model.arithmetic import Multiplier, Quantization, Rescale, Shift
from gesturec.model.classifier import REJECTED, Classifier
from gesturec.model.file import ModelSource, digest, encoder_digest, load, save
from gesturec.model.foil_settings import FoilFrontEnd
from gesturec.model.model import ArrayFrontEnd, FrontEnd, Model, Reference
from gesturec.model.network import Network
from gesturec.model.operators import (
    Activation,
    Add,
    AveragePool,
    Conv,
    Dense,
    DepthwiseConv,
    Layer,
    MaxPool,
    Normalize,
    Reshape,
    Shape,
    Transpose,
    Weighted,
    Windowed,
)
from gesturec.model.sound_settings import SoundFrontEnd

__all__ = [
    "REJECTED",
    "Activation",
    "Add",
    "ArrayFrontEnd",
    "AveragePool",
    "Classifier",
    "Conv",
    "Dense",
    "DepthwiseConv",
    "FoilFrontEnd",
    "FrontEnd",
    "Layer",
    "MaxPool",
    "Model",
    "ModelSource",
    "Multiplier",
    "Network",
    "Normalize",
    "Quantization",
    "Reference",
    "Rescale",
    "Reshape",
    "Shape",
    "Shift",
    "SoundFrontEnd",
    "Transpose",
    "Weighted",
    "Windowed",
    "digest",
    "encoder_digest",
    "load",
    "save",
]
