"""The pools and reductions as Halide pipelines, for its Adams2019 autoscheduler. Halide lists axes
from the fastest, so each list of them here is the reverse of a shape."""

from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np

from workloads import Pool, Reduction, Workload

TARGETS = {
    "x86-64-v2": "x86-64-linux-sse41",
    "x86-64-v3": "x86-64-linux-avx2-f16c-fma",
    "x86-64-v4": "x86-64-linux-avx512_skylake",
}


def pool(work: Pool, x: Any, at: list[Any]) -> Any:
    first = 1 if work.channels_last else 0
    side = work.shape[2]
    window = hl.RDom([(0, work.window)] * 2)
    place, count = list(at), hl.Expr(1)
    for k in range(2):
        start = at[first + k] * work.stride - work.pad
        place[first + k] = start + window[k]
        count *= hl.min(start + work.window, side) - hl.max(start, 0)
    if work.kind == "max":
        return hl.maximum((hl.BoundaryConditions.repeat_edge(x) if work.pad else x)[place])
    element = (hl.BoundaryConditions.constant_exterior(x, 0) if work.pad else x)[place]
    if work.int8:
        return hl.i8(hl.round(hl.f32(hl.sum(hl.i32(element))) / count))
    return hl.sum(element) / count


def reduction(work: Reduction, x: Any, at: list[Any]) -> Any:
    axes = sorted(len(at) - 1 - axis for axis in work.axes)
    extents = [work.shape[::-1][axis] for axis in axes]
    span = hl.RDom([(0, extent) for extent in extents])
    along = [span[axes.index(i)] if i in axes else at[i] for i in range(len(at))]
    kept = [at[i] for i in range(len(at)) if i not in axes]

    def stage(value: Any) -> Any:
        function = hl.Func()
        function[kept] = value
        return function[kept]

    element = x[along]
    if work.kind == "argmax":
        return hl.i64(hl.argmax(element)[0])
    if work.kind == "l2":
        return hl.sqrt(stage(hl.sum(element * element)))
    if work.kind in ("sum", "mean", "layer norm"):
        total = stage(hl.sum(element))
        mean = total / prod(extents)
        if work.kind != "layer norm":
            return total if work.kind == "sum" else mean
        variance = stage(hl.sum((element - mean) * (element - mean))) / prod(extents)
        return (x[at] - mean) * stage(1 / hl.sqrt(variance + hl.f32(1e-5)))
    top = stage(hl.maximum(element))
    if work.kind == "max":
        return top
    total = stage(hl.sum(hl.exp(element - top)))
    return hl.exp(x[at] - top) / total if work.kind == "softmax" else top + hl.log(total)


def fix_shape(image: Any, shape: tuple[int, ...]) -> None:
    """Like weft, Halide then compiles for one shape."""
    stride = 1
    for axis, extent in enumerate(reversed(shape)):
        image.dim(axis).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent


def autoscheduled(
    work: Workload, x: np.ndarray, y: np.ndarray, threads: int, target_name: str, saved: Path
) -> Callable[[], object]:
    buffers = hl.Buffer(x), hl.Buffer(y)
    source = hl.ImageParam(buffers[0].type(), x.ndim, "source")
    at = [hl.Var(f"axis{i}") for i in range(y.ndim)]
    output = hl.Func("output")
    if isinstance(work, Pool):
        output[at] = pool(work, source, at)
    else:
        assert isinstance(work, Reduction)
        output[at] = reduction(work, source, at)
    fix_shape(source, x.shape)
    fix_shape(output.output_buffer(), y.shape)
    output.set_estimates([(0, extent) for extent in reversed(y.shape)])
    target = hl.Target(TARGETS.get(target_name, "host"))
    hl.load_plugin(str(next(Path(hl.__file__).parent.glob("lib*/libautoschedule_adams2019.so"))))
    if not saved.exists():
        pipeline = hl.Pipeline(output)
        settings = hl.AutoschedulerParams("Adams2019", {"parallelism": str(threads)})
        pipeline.apply_autoscheduler(target, settings)
        hl.serialize_pipeline(pipeline, str(saved))
    pipeline = hl.deserialize_pipeline(str(saved), {"source": source.parameter()})
    function = pipeline.compile_to_callable([source], target)
    return lambda: function(*buffers)
