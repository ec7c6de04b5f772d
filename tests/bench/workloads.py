"""Pools and reductions. Each is written for ONNX and for PyTorch, whose result is the oracle."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import onnx
import torch
import torch.nn.functional as functional

Shape = tuple[int, ...]


def listed(numbers: Shape) -> str:
    return ",".join(map(str, numbers))


@dataclass(frozen=True)
class Workload:
    """Contenders compile it without knowing the extents of `open_axes`, and run it at `shape`."""

    shape: Shape
    open_axes: Shape = field(default=(), kw_only=True)

    def shape_text(self) -> str:
        extents = (f"{size}{'?' * (i in self.open_axes)}" for i, size in enumerate(self.shape))
        return f"[{','.join(extents)}]"

    def size_names(self) -> dict[int, str]:
        return {axis: f"size{axis}" for axis in sorted(self.open_axes)}

    def input(self) -> torch.Tensor:
        return torch.randn(self.shape, generator=torch.Generator().manual_seed(1))

    def nodes(self) -> tuple[str, str]:
        """The initializers and the nodes that lead from x to y, in ONNX's text syntax."""
        raise NotImplementedError

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def to_torch(self, x: torch.Tensor) -> torch.Tensor:
        """The input as a PyTorch program would hold it. Converting is not timed."""
        return x

    def torch_axis(self, axis: int) -> int:
        """Where `to_torch` puts an axis."""
        return axis

    def from_torch(self, y: torch.Tensor) -> torch.Tensor:
        return y

    def expected(self) -> torch.Tensor:
        return self.from_torch(self.in_torch(self.to_torch(self.input())))

    def check(self, actual: np.ndarray, expected: np.ndarray) -> None:
        """Raises AssertionError unless they agree. Quantised results may differ by one step."""
        is_float = expected.dtype.kind == "f"
        np.testing.assert_allclose(
            actual.astype(float),
            expected,
            rtol=1e-3 if is_float else 0,
            atol=1e-4 * float(np.abs(expected).max()) if is_float else int(expected.itemsize == 1),
        )

    def model(self) -> onnx.ModelProto:
        x, y = self.input(), self.expected()
        kinds = {torch.float32: "float", torch.int8: "int8", torch.int64: "int64"}
        initializers, nodes = self.nodes()
        x_shape = ",".join(self.size_names().get(i, str(size)) for i, size in enumerate(x.shape))
        y_shape = ",".join("?" * y.ndim) if self.open_axes else listed(y.shape)
        return onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["" : 18]>'
            f" g ({kinds[x.dtype]}[{x_shape}] x) => ({kinds[y.dtype]}[{y_shape}] y)"
            f" <{initializers}> {{ {nodes} }}"
        )


@dataclass(frozen=True)
class Pool(Workload):
    """A square window. `shape` is as stored: N, H, W, C if `channels_last`."""

    kind: str
    window: int
    stride: int
    pad: int
    channels_last: bool = False
    int8: bool = False

    def __str__(self) -> str:
        return (
            f"{'int8 ' * self.int8}{self.kind} pool {self.window}s{self.stride}p{self.pad}"
            f" {'NHWC' if self.channels_last else 'NCHW'} {self.shape_text()}"
        )

    def input(self) -> torch.Tensor:
        x = super().input()
        return (x * 40).clamp(-128, 127).to(torch.int8) if self.int8 else x

    def nodes(self) -> tuple[str, str]:
        steps = [
            f"{self.kind.title()}Pool <kernel_shape = [{listed((self.window,) * 2)}],"
            f" strides = [{listed((self.stride,) * 2)}], pads = [{listed((self.pad,) * 4)}]> (@)"
        ]
        if self.int8:
            steps = ["DequantizeLinear(@, scale, zero)", *steps, "QuantizeLinear(@, scale, zero)"]
        if self.channels_last:
            steps = ["Transpose <perm = [0,3,1,2]> (@)", *steps, "Transpose <perm = [0,2,3,1]> (@)"]
        names = ["x", *(f"t{i}" for i in range(1, len(steps))), "y"]
        nodes = (f"{names[i + 1]} = {step.replace('@', names[i])}" for i, step in enumerate(steps))
        return "float scale = {0.5}, int8 zero = {0}" * self.int8, " ".join(nodes)

    def to_torch(self, x: torch.Tensor) -> torch.Tensor:
        if self.int8:
            with warnings.catch_warnings(action="ignore"):
                x = torch.quantize_per_tensor(x * 0.5, 0.5, 0, torch.qint8)
        return x.permute(0, 3, 1, 2) if self.channels_last else x

    def torch_axis(self, axis: int) -> int:
        return (0, 2, 3, 1)[axis] if self.channels_last else axis

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        if self.kind == "max":
            return functional.max_pool2d(x, self.window, self.stride, self.pad)
        return functional.avg_pool2d(x, self.window, self.stride, self.pad, False, False)

    def from_torch(self, y: torch.Tensor) -> torch.Tensor:
        y = y.int_repr() if self.int8 else y
        return y.permute(0, 2, 3, 1) if self.channels_last else y


@dataclass(frozen=True)
class Reduction(Workload):
    kind: str
    axes: Shape

    def __str__(self) -> str:
        return f"{self.kind} over {listed(self.axes)} of {self.shape_text()}"

    def nodes(self) -> tuple[str, str]:
        if self.kind == "argmax":
            return "", f"y = ArgMax <axis = {self.axes[0]}> (x)"
        if self.kind == "softmax":
            return "", f"y = Softmax <axis = {self.axes[0]}> (x)"
        if self.kind == "layer norm":
            count = self.shape[-1]
            gain = f"float[{count}] gain = {{{listed((1,) * count)}}}"
            return gain, "y = LayerNormalization(x, gain)"
        operator = {"logsumexp": "LogSumExp"}.get(self.kind, self.kind.title())
        axes = f"int64[{len(self.axes)}] axes = {{{listed(self.axes)}}}"
        return axes, f"y = Reduce{operator}(x, axes)"

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        if self.kind == "argmax":
            return x.argmax(self.axes[0], keepdim=True)
        if self.kind == "softmax":
            return x.softmax(self.axes[0])
        if self.kind == "layer norm":
            return functional.layer_norm(x, self.shape[-1:])
        if self.kind == "l2":
            return torch.linalg.vector_norm(x, 2, self.axes, keepdim=True)
        return getattr(torch, {"max": "amax"}.get(self.kind, self.kind))(x, self.axes, keepdim=True)
