"""Reads ONNX models, in float32 or quantised."""
