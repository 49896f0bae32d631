"""Other frameworks as oracles for imported and exported models."""

import warnings

import numpy as np

import gesturec
from gesturec.model import load


def normal(count, shape, seed=0):
    return np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32)


def imported(source, folder, data=None, **options):
    """The result of an import, and the model as its file gives it back."""
    result = gesturec.import_model(source, folder / "imported.safetensors", data=data, **options)
    return result, load(result.model)


def real_outputs(model, inputs):
    """What the int8 outputs stand for, for inputs in the source model's layout."""
    return model.network.quantizations[-1].dequantize(gesturec.predict(model, inputs).outputs)


def check_float_import(source, folder, inputs, expected):
    """The float network must be the source's, and the int8 one as close as is reported."""
    result, model = imported(source, folder, inputs, board="mps2-an386")
    expected = np.asarray(expected).reshape(len(inputs), -1)
    arranged = gesturec.data.read_for(model, inputs)[1]
    tolerance = 1e-4 * np.abs(expected).max()
    np.testing.assert_allclose(model.reference.network.run(arranged), expected, atol=tolerance)
    error = np.linalg.norm(real_outputs(model, inputs) - expected) / np.linalg.norm(expected)
    assert abs(error - result.loss.relative_error) < 1e-3
    assert error < 0.05
    return result


def run_onnx(path, inputs):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(str(path), options)
    return session.run(None, {session.get_inputs()[0].name: inputs})[0]


def run_tflite(path, inputs, kernels="BUILTIN_REF", before_softmax=False):
    """Flat outputs of TFLite's interpreter, by default with its reference kernels."""
    import tensorflow as tf

    with warnings.catch_warnings(action="ignore"):
        interpreter = tf.lite.Interpreter(
            model_content=path.read_bytes(),
            experimental_op_resolver_type=tf.lite.experimental.OpResolverType[kernels],
            experimental_preserve_all_tensors=before_softmax,
        )
    interpreter.allocate_tensors()
    first, last = interpreter.get_input_details()[0], interpreter.get_output_details()[0]["index"]
    if before_softmax:
        operators = interpreter._get_ops_details()
        last = next((op["inputs"][0] for op in operators if op["op_name"] == "SOFTMAX"), last)
    outputs = []
    for example in inputs:
        interpreter.set_tensor(first["index"], example.reshape(first["shape"]))
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(last).ravel())
    return np.array(outputs)
