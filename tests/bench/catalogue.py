"""What is timed: the tables of docs/performance.md, and random shapes."""

import random
from collections.abc import Iterator
from dataclasses import replace
from math import prod

from networks import Encoder, Quantised, Recurrent, Vision
from workloads import Pool, Reduction, Workload

IMAGE = (1, 3, 224, 224)
TOKENS = (1, 128, 384)

TABLES: dict[str, list[Workload]] = {
    "Pools and reductions": [
        Pool((1, 64, 112, 112), "max", 3, 2, 1),
        Pool((1, 112, 112, 64), "max", 3, 2, 1, channels_last=True),
        Pool((2, 288, 35, 35), "average", 3, 1, 1),
        Pool((4, 56, 56, 72), "average", 3, 2, 1, channels_last=True, int8=True),
        Reduction((16, 2048, 7, 7), "mean", (2, 3)),
        Reduction((1024, 3000), "sum", (1,)),
        Reduction((100000, 10), "max", (1,)),
        Reduction((8, 128256), "argmax", (1,)),
        Reduction((1, 19, 256, 256), "argmax", (1,)),
        Reduction((64, 30522), "logsumexp", (1,)),
        Reduction((16, 256, 256), "softmax", (2,)),
        Reduction((384, 1024), "layer norm", (1,)),
    ],
    "Float networks": [
        Vision(IMAGE, "resnet18"),
        Vision(IMAGE, "mobilenet_v2"),
        Vision(IMAGE, "shufflenet_v2_x1_0"),
    ],
    "Sequence models": [
        Recurrent((100, 1, 80), "LSTM", 256),
        Recurrent((100, 16, 80), "GRU", 256),
        Encoder(TOKENS),
    ],
    "Quantised networks": [
        Quantised.of(Vision(IMAGE, "resnet18")),
        Quantised.of(Vision(IMAGE, "mobilenet_v2")),
        Quantised.of(Encoder(TOKENS), is_dynamic=True),
    ],
    "Open sizes": [
        Pool((1, 150, 100, 64), "max", 3, 2, 1, channels_last=True, open_axes=(1, 2)),
        Reduction((32, 200, 384), "mean", (1,), open_axes=(0, 1)),
        Vision(IMAGE, "resnet18", open_axes=(2, 3)),
        Encoder(TOKENS, open_axes=(1,)),
    ],
}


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
