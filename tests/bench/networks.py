"""Whole networks with seeded random weights, exported from PyTorch."""

import io
import logging
import tempfile
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from torch import nn

from workloads import Workload


@dataclass(frozen=True)
class Network(Workload):
    def build(self) -> nn.Module:
        raise NotImplementedError

    @cached_property
    def module(self) -> nn.Module:
        torch.manual_seed(1)
        return self.build().eval()

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        return self.module(x)

    def model(self) -> onnx.ModelProto:
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.module,
                (self.input(),),
                file,
                input_names=["x"],
                dynamic_axes={"x": self.size_names()},
                opset_version=18,
                dynamo=False,
            )
        return onnx.load_from_string(file.getvalue())


@dataclass(frozen=True)
class Vision(Network):
    """One of torchvision's."""

    name: str

    def __str__(self) -> str:
        return f"{self.name} {self.shape_text()}"

    def build(self) -> nn.Module:
        import torchvision

        network = torchvision.models.get_model(self.name)
        # Otherwise every bias is 0, and the activations of a deep network shrink to nothing.
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                nn.init.normal_(layer.bias, std=0.1)
        return network.to(memory_format=torch.channels_last)


class WithoutState(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.layer(x)[0]


@dataclass(frozen=True)
class Recurrent(Network):
    """Two layers. `shape` is steps, batch and features."""

    kind: str
    width: int

    def __str__(self) -> str:
        return f"{self.kind} 2x{self.width} {self.shape_text()}"

    def build(self) -> nn.Module:
        return WithoutState(getattr(nn, self.kind)(self.shape[-1], self.width, num_layers=2))


class EncoderLayer(nn.Module):
    """BERT's layer, written out so that it exports with an open number of tokens."""

    HEAD_WIDTH = 64

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, tokens, width = x.shape
        heads = [
            part(x).view(batch, tokens, width // self.HEAD_WIDTH, self.HEAD_WIDTH).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        ]
        attended = nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2)
        x = self.first_norm(x + self.mix(attended.reshape(batch, tokens, width)))
        return self.second_norm(x + self.feed_forward(x))


@dataclass(frozen=True)
class Encoder(Network):
    """A transformer of four layers. `shape` is batch, tokens and width."""

    def __str__(self) -> str:
        return f"encoder {self.shape_text()}"

    def build(self) -> nn.Module:
        return nn.Sequential(*(EncoderLayer(self.shape[-1]) for _ in range(4)))


@dataclass(frozen=True)
class Quantised(Workload):
    """A network after ONNX Runtime's quantiser, with uint8 data and int8 weights.

    PyTorch cannot run that file, so the oracle is ONNX Runtime with its optimisations off.
    """

    network: Network
    is_dynamic: bool

    @staticmethod
    def of(network: Network, is_dynamic: bool = False) -> "Quantised":
        return Quantised(network.shape, network, is_dynamic)

    def __str__(self) -> str:
        return f"{'dynamic ' * self.is_dynamic}int8 {self.network}"

    @cached_property
    def file(self) -> bytes:
        from onnxruntime import quantization

        logging.getLogger().setLevel(logging.ERROR)  # the quantiser's advice would bury the times
        with tempfile.TemporaryDirectory() as folder:
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(self.network.model(), source)
            if self.is_dynamic:
                quantization.quantize_dynamic(source, result)
            else:
                samples = iter([{"x": self.input().numpy()}])
                quantization.quantize_static(
                    source,
                    result,
                    SimpleNamespace(get_next=lambda: next(samples, None)),
                    per_channel=True,
                    activation_type=quantization.QuantType.QUInt8,
                )
            return result.read_bytes()

    def model(self) -> onnx.ModelProto:
        return onnx.load_from_string(self.file)

    def expected(self) -> torch.Tensor:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self.file, options)
        return torch.from_numpy(session.run(None, {"x": self.input().numpy()})[0])

    def check(self, actual: np.ndarray, expected: np.ndarray) -> None:
        """Each layer may round a step differently, and later layers spread that to all outputs."""
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        if not error < 0.05:
            raise AssertionError(f"the result is off by {error:.1%} of its norm")
