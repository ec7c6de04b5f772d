"""What is timed. Each workload is written for ONNX and for PyTorch, whose result is the oracle."""

import io
import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import onnx
import torch
import torch.nn.functional as functional

Shape = tuple[int, ...]


def listed(numbers: Shape) -> str:
    return ",".join(map(str, numbers))


@dataclass(frozen=True)
class Workload:
    shape: Shape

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

    def from_torch(self, y: torch.Tensor) -> torch.Tensor:
        return y

    def expected(self) -> torch.Tensor:
        return self.from_torch(self.in_torch(self.to_torch(self.input())))

    def model(self) -> onnx.ModelProto:
        x, y = self.input(), self.expected()
        kinds = {torch.float32: "float", torch.int8: "int8", torch.int64: "int64"}
        initializers, nodes = self.nodes()
        return onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["" : 18]>'
            f" g ({kinds[x.dtype]}[{listed(x.shape)}] x) => ({kinds[y.dtype]}[{listed(y.shape)}] y)"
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
            f" {'NHWC' if self.channels_last else 'NCHW'} [{listed(self.shape)}]"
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
        return f"{self.kind} over {listed(self.axes)} of [{listed(self.shape)}]"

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


class Network(Workload):
    """One of torchvision's, with seeded random weights."""

    def __init__(self, name: str) -> None:
        super().__init__((1, 3, 224, 224))
        self.name = name
        self.built: list[torch.nn.Module] = []

    def __str__(self) -> str:
        return self.name

    def module(self) -> torch.nn.Module:
        if not self.built:
            import torchvision

            torch.manual_seed(1)
            network = torchvision.models.get_model(self.name).eval()
            self.built.append(network.to(memory_format=torch.channels_last))
        return self.built[0]

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        return self.module()(x)

    def model(self) -> onnx.ModelProto:
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(self.module(), (self.input(),), file, opset_version=18, dynamo=False)
        return onnx.load_from_string(file.getvalue())


CATALOGUE: list[Workload] = [
    Pool((1, 64, 112, 112), "max", 3, 2, 1),
    Pool((1, 112, 112, 64), "max", 3, 2, 1, channels_last=True),
    Pool((1, 512, 19, 19), "max", 9, 1, 4),
    Pool((2, 288, 35, 35), "average", 3, 1, 1),
    Pool((4, 28, 28, 250), "average", 2, 2, 0, channels_last=True),
    Pool((1, 112, 112, 96), "max", 3, 2, 1, channels_last=True, int8=True),
    Pool((4, 56, 56, 72), "average", 3, 2, 1, channels_last=True, int8=True),
    Reduction((16, 2048, 7, 7), "mean", (2, 3)),
    Reduction((1024, 3000), "sum", (1,)),
    Reduction((3000, 1024), "sum", (0,)),
    Reduction((100000, 10), "max", (1,)),
    Reduction((8, 128256), "argmax", (1,)),
    Reduction((64, 30522), "logsumexp", (1,)),
    Reduction((16, 256, 256), "softmax", (2,)),
    Reduction((384, 1024), "layer norm", (1,)),
    Network("resnet18"),
    Network("mobilenet_v2"),
]


def between(chance: random.Random, low: int, high: int) -> int:
    """Even on a logarithmic scale, so that small sizes come up as often as large ones."""
    return round(low * (high / low) ** chance.random())


def random_pool(chance: random.Random, elements: int) -> Pool:
    window = chance.choice([2, 2, 3, 3, 3, 4, 5, 7, 13])
    side, channels = between(chance, window + 2, 200), between(chance, 1, 600)
    batch = max(1, elements // (side * side * channels))
    pool = Pool(
        (batch, channels, side, side),
        chance.choice(["max", "average"]),
        window,
        chance.choice([1, 2, window]),
        chance.choice([0, (window - 1) // 2]),
        int8=chance.random() < 0.2,
    )
    if pool.int8 or chance.random() < 0.5:
        return replace(pool, shape=(batch, side, side, channels), channels_last=True)
    return pool


def random_reduction(chance: random.Random, elements: int) -> Reduction:
    shape: list[int] = []
    for _ in range(chance.randint(1, 3)):
        shape.append(between(chance, 2, max(2, min(elements // prod(shape) // 2, 60000))))
    shape.append(max(2, elements // prod(shape)))
    chance.shuffle(shape)
    kinds = ["sum", "mean", "max", "l2", "logsumexp", "argmax", "softmax", "layer norm"]
    kind = chance.choice(kinds)
    count = 1 if kind in kinds[5:] else chance.randint(1, len(shape) - 1)
    axes = [len(shape) - 1] if kind == "layer norm" else chance.sample(range(len(shape)), count)
    return Reduction(tuple(shape), kind, tuple(sorted(axes)))


def random_workloads(seed: int, count: int) -> Iterator[Workload]:
    """Odd channel counts, tiny and huge windows, short and long rows, and axes anywhere."""
    chance = random.Random(seed)
    for index in range(count):
        draw = random_reduction if index % 2 else random_pool
        yield draw(chance, between(chance, 100_000, 4_000_000))
