import logging

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization as ort
from torch import nn

from gesturec import InputError
from support.foreign import check_float_import, imported, normal, real_outputs, run_onnx
from support.foreign_torch import MODULES, Wired, build, run, save_onnx


def onnx_model(path, shape, *nodes, opset=13, **constants):
    """A file whose nodes lead from `x` to `y`."""
    ends = [[helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", *shape])]]
    ends.append([helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)])
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", *ends, tensors)
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=7), path)
    return path


@pytest.mark.parametrize("name", MODULES)
def test_a_module_keeps_its_outputs(name, tmp_path):
    shape, module = build(name)
    inputs = normal(100, shape)
    check_float_import(module, tmp_path, inputs, run(module, inputs))


@pytest.mark.parametrize("name", ["view by size", "separable", "one dimension"])
@pytest.mark.parametrize(("batch", "opset"), [(None, 9), (None, 11), (4, 13), (None, 20)])
def test_any_opset_and_batch_size(name, batch, opset, tmp_path):
    shape, module = build(name)
    options = {"opset_version": opset, "do_constant_folding": opset != 11}
    path = save_onnx(module, shape, tmp_path / "model.onnx", batch, **options)
    inputs = normal(50, shape)
    check_float_import(path, tmp_path, inputs, run(module, inputs))


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("flatten order", ["conv", "dense"]),
        ("one dimension", ["conv", "max_pool", "conv", "average_pool", "dense"]),
        ("time first", ["conv", "conv", "max_pool"]),
    ],
)
def test_layout_and_batch_norm_cost_no_layer(name, layers, tmp_path):
    shape, module = build(name)
    assert imported(module, tmp_path, normal(100, shape))[0].layers == layers


def test_the_callers_module_is_left_in_training_mode(tmp_path):
    shape, module = build("one dimension")
    inputs = normal(50, shape)
    expected = run(module, inputs)
    check_float_import(module.train(), tmp_path, inputs, expected)
    assert module.training


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("size", [2, 3, 4])
@pytest.mark.parametrize("stride", [1, 2])
def test_the_right_edge_is_padded(mode, size, stride, tmp_path):
    node = helper.make_node("Conv", ["x", "w"], ["y"], auto_pad=mode, strides=[stride] * 2)
    path = onnx_model(tmp_path / "m.onnx", (1, 5, 6), node, w=normal(2, (1, size, size)))
    impulses = np.eye(30, dtype=np.float32).reshape(30, 1, 5, 6)
    check_float_import(path, tmp_path, impulses, run_onnx(path, impulses))


class Examples(ort.CalibrationDataReader):
    def __init__(self, inputs):
        self.batches = [{"x": inputs}]

    def get_next(self):
        return self.batches.pop() if self.batches else None


@pytest.mark.parametrize("name", ["view by size", "pre-activation residual", "separable"])
@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [("QDQ", "QInt8", False), ("QDQ", "QUInt8", True), ("QOperator", "QUInt8", True)],
)
def test_quantized_onnx_needs_no_data(name, form, activations, per_channel, tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    shape, module = build(name)
    inputs, path = normal(100, shape), tmp_path / "int8.onnx"
    ort.quantize_static(
        save_onnx(module, shape, tmp_path / "float.onnx"),
        path,
        Examples(inputs),
        quant_format=ort.QuantFormat[form],
        activation_type=ort.QuantType[activations],
        per_channel=per_channel,
        reduce_range=True,  # onnxruntime's sums saturate on some processors without it
    )
    result, model = imported(path, tmp_path)
    difference = real_outputs(model, inputs) - run_onnx(path, inputs).reshape(100, -1)
    steps = np.abs(difference) / model.network.quantizations[-1].scale
    assert result.numbers == "kept"
    assert steps.max() < 2.5 and steps.mean() < 0.25


def test_weights_beside_the_file_as_torch_saves_them(tmp_path):
    shape, module = build("flatten order")
    path = save_onnx(module, shape, tmp_path / "model.onnx")
    options = {"save_as_external_data": True, "size_threshold": 0}
    onnx.save(onnx.load(path), path, location="model.onnx.data", **options)
    inputs = normal(50, shape)
    check_float_import(path, tmp_path, inputs, run(module, inputs))


@pytest.mark.parametrize("location", ["other.data", "other.bin"])
def test_a_file_cannot_choose_what_else_is_read(location, tmp_path):
    shape, module = build("flatten order")
    path = save_onnx(module, shape, tmp_path / "model.onnx")
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, size_threshold=0, location=location
    )
    with pytest.raises(InputError, match="external data"):
        imported(path, tmp_path, normal(5, shape))


def test_a_small_file_cannot_ask_for_a_vast_constant(tmp_path):
    nodes = (
        helper.make_node("ConstantOfShape", ["s"], ["c"]),
        helper.make_node("Add", ["x", "c"], ["y"]),
    )
    path = onnx_model(tmp_path / "m.onnx", (4,), *nodes, s=np.array([2**20, 2**20]))
    with pytest.raises(InputError, match="over the limit"):
        imported(path, tmp_path, normal(5, (4,)))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (nn.Tanh(), r"unsupported operator Tanh .* at position 1\b"),
        (nn.LeakyReLU(), r"LeakyRelu .* at position 1\b"),
        (nn.Hardtanh(), r"Clip .* clips to -1\.\.1"),
        (nn.Softmax(1), r"Gemm .* at position 2 .* follows a softmax"),
        (Wired(lambda x: x * x), r"Mul .* multiplies two computed tensors"),
        (Wired(lambda x: torch.cat([x[:, 2:], x[:, :2]], 1)), r"Concat .* computed tensors"),
    ],
)
def test_what_cannot_run_is_refused_by_name_and_position(layer, message, tmp_path):
    module = nn.Sequential(nn.Linear(4, 4), layer, nn.Linear(4, 2))
    with pytest.raises(InputError, match=message):
        imported(module, tmp_path, normal(5, (4,)))


def test_a_module_that_takes_another_shape_than_the_data(tmp_path):
    shape, module = build("flatten order")
    flat = normal(20, (30,))
    with pytest.raises(InputError, match="input_shape"):
        imported(module, tmp_path, flat)
    assert imported(module, tmp_path, flat, input_shape=shape)[0].input_shape == shape
