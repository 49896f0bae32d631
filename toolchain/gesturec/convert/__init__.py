"""To and from the integer model: the quantizer, and ONNX, Keras and TFLite files."""
