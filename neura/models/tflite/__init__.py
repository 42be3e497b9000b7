"""Reads TFLite models. Quantised operators follow the reference kernels of LiteRT bit for bit."""
