"""Small Keras models. Builders take the `keras` module, so they serve Keras 2 and 3 alike."""

import contextlib
import io
import warnings

import numpy as np


def _sequential(keras, shape, *layers):
    return keras.Sequential([keras.Input(shape), *layers])


def _image(keras, L):
    return _sequential(
        keras,
        (11, 8, 2),
        L.Rescaling(0.5, 0.1),
        L.Conv2D(5, (4, 2), strides=2, padding="same", activation="relu"),
        L.BatchNormalization(),
        L.MaxPooling2D(3, 1, padding="same"),
        L.ZeroPadding2D(((0, 1), (1, 0))),
        L.DepthwiseConv2D(3, depth_multiplier=2, use_bias=False),
        L.BatchNormalization(scale=False),
        L.ReLU(6.0),
        L.AveragePooling2D(2, padding="same"),
        L.Flatten(),
        L.Dropout(0.5),
        L.Dense(7, activation="relu"),
        L.Dense(4),
    )


def _series(keras, L):
    return _sequential(
        keras,
        (24, 3),
        L.Normalization(mean=[0.1, 0.2, -0.3], variance=[1.0, 2.0, 0.5]),
        L.Conv1D(6, 3, padding="causal", activation="relu"),
        L.MaxPooling1D(2),
        L.SeparableConv1D(5, 3, padding="same"),
        L.Activation("relu"),
        L.Dense(6),
        L.GlobalAveragePooling1D(),
        L.Dense(3),
    )


def _residual(keras, L):
    x = first = keras.Input((60,))
    x = L.Permute((2, 3, 1))(L.Reshape((2, 5, 6))(x))
    x = L.Conv2D(4, 3, padding="same")(x / 2 - 0.25)
    block = _sequential(
        keras, (5, 6, 4), L.SeparableConv2D(4, 3, padding="same"), L.BatchNormalization(), L.ReLU()
    )
    shared = L.Conv2D(4, 2, padding="same")
    x = L.ReLU()(L.Add()([shared(x), shared(block(x)), x]) + x)
    inner = keras.Input((5, 6, 4))
    head = keras.Model(inner, L.Dense(5)(L.GlobalMaxPooling2D()(inner)))
    return keras.Model(first, head(x))


def _dilated(keras, L):
    return _sequential(
        keras,
        (4, 16),
        L.Permute((2, 1)),
        L.ZeroPadding1D((1, 2)),
        L.DepthwiseConv1D(3, depth_multiplier=2),
        L.Conv1D(4, 3, dilation_rate=2, padding="causal", activation="relu6"),
        L.AveragePooling1D(3, 2, padding="same"),
        L.Flatten(data_format="channels_first"),
        L.Dense(3),
    )


MODELS = {"image": _image, "series": _series, "residual": _residual, "dilated": _dilated}


def build(keras, name):
    keras.utils.set_random_seed(0)
    return randomized(MODELS[name](keras, keras.layers))


def randomized(model):
    """Biases and batch norms start as zeros and ones, which would hide faults."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(weight + rng.uniform(-0.3, 0.3, weight.shape).astype(np.float32))
    return model


def save_tflite(model, path, inputs=None, optimize=False, **settings):
    """With `inputs` the model is int8; with only `optimize`, its larger weights are."""
    import tensorflow as tf

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if optimize or inputs is not None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if inputs is not None:
        converter.representative_dataset = lambda: ([example[None]] for example in inputs)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    for name, value in settings.items():
        setattr(converter, name, value)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        path.write_bytes(converter.convert())
    return path
