"""Learned, keyed radio modulation: train it, try to break it, and send files with it."""

import os

import lazy_loader

__version__ = "0.2.0"

# Importing ONNX Runtime otherwise stores a device ID and starts an uploader. It is set here because PyTorch's
# exporter, users' code and child processes may each be the first to import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The public names are declared in __init__.pyi. They load on first use, so that sending a file never pays
# for PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
