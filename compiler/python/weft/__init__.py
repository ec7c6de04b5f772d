"""Compiles ONNX and TFLite models, runs them on NumPy arrays, and ships them as C libraries.

model = weft.compile("net.onnx", dims={"batch": 1})
scores = model(image)
"""

from ._library import Error, ModelWarning, library
from ._model import Model, Tensor, Timing, compile

__all__ = ["Error", "Model", "ModelWarning", "Tensor", "Timing", "compile"]
__version__: str = library.weft_version().decode()
