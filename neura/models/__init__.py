"""Neural networks as kernels: TFLite and ONNX operators become layers, and layers become loop nests in C."""
