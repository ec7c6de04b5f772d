"""Each contender, set up as its own documentation advises."""

import ctypes
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from networks import Quantised, Recurrent
from workloads import Pool, Reduction, Workload

BUILD_FOLDER = Path(__file__).parents[2] / "build"


@dataclass
class Job:
    work: Workload
    model: onnx.ModelProto
    x: torch.Tensor
    expected: torch.Tensor
    threads: int
    target: str
    tvm_trials: int


@dataclass
class Entry:
    """`run` is what is timed, and `result` turns what that gave into an array.

    `run` holds on to whatever it writes to through a bare pointer.
    """

    run: Callable[[], Any]
    result: Callable[[Any], np.ndarray]


def new_output(job: Job) -> torch.Tensor:
    return torch.full(job.expected.shape, 99, dtype=job.expected.dtype)


def is_fixed_kernel(work: Workload) -> bool:
    """TVM and Halide search for a schedule, which is for one shape and takes hours on a network."""
    return isinstance(work, Pool | Reduction) and not work.open_axes


def records_folder(job: Job, peer: str) -> Path:
    """Where a peer keeps what its search found, so that a later run need not search again."""
    key = hashlib.sha256(f"{peer} {job.work} {job.target} {job.threads}".encode()).hexdigest()
    folder = BUILD_FOLDER / "bench/records" / key[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def weft(job: Job) -> Entry:
    """The files that `weft compile` writes, linked into a shared library."""
    command = os.environ.get("WEFT", BUILD_FOLDER / "bin/weft")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        onnx.save(job.model, folder / "m.onnx")
        arguments = ["compile", f"{name}/m.onnx", "-o", name, "--target", job.target]
        subprocess.run([command, *arguments], check=True, stdout=subprocess.DEVNULL)
        options = ["-O2", "-shared", "-fPIC", "-o", f"{name}/m.so", "-lm", "-pthread"]
        subprocess.run(["cc", *folder.glob("*.[co]"), *options], check=True)
        library = ctypes.CDLL(str(folder / "m.so"))
    sizes = [ctypes.c_int64(job.x.shape[axis]) for axis in job.work.size_names()]
    library.m_workspace_size.restype = ctypes.c_size_t
    workspace_bytes = library.m_workspace_size(*sizes)
    tensors = (job.x, new_output(job), torch.empty(workspace_bytes, dtype=torch.uint8))
    x, y, workspace = (ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors)
    call = (x, y, *sizes, workspace)
    return Entry(lambda: (library.m_run(*call), tensors), lambda kept: kept[1][1].numpy())


def in_torch(job: Job, function: Callable[[torch.Tensor], torch.Tensor]) -> Entry:
    x = job.work.to_torch(job.x)
    for axis in job.work.open_axes:
        torch._dynamo.mark_dynamic(x, job.work.torch_axis(axis))  # only torch.compile reads this
    return Entry(lambda: function(x), lambda y: job.work.from_torch(y).numpy())


def eager(job: Job) -> Entry | None:
    return None if isinstance(job.work, Quantised) else in_torch(job, job.work.in_torch)


def compiled(job: Job) -> Entry | None:
    """With frozen weights. It takes no quantised tensors, and does not trace recurrent layers."""
    from torch._inductor import cpu_vec_isa

    if isinstance(job.work, Quantised | Recurrent) or job.x.dtype == torch.int8:
        return None
    if not cpu_vec_isa.pick_vec_isa():
        raise RuntimeError("it cannot vectorise here, so its time would mislead")
    torch.compiler.reset()
    dynamic = None if job.work.open_axes else False  # None leaves it to the marks on the input
    function = torch.compile(job.work.in_torch, dynamic=dynamic, options={"freezing": True})
    return in_torch(job, function)


def onnx_runtime(job: Job) -> Entry:
    """Every graph optimisation, with the input and the output bound beforehand."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(job.model.SerializeToString(), options)
    y = new_output(job).numpy()
    bound = session.io_binding()
    bound.bind_cpu_input(job.model.graph.input[0].name, job.x.numpy())
    bound.bind_output(job.model.graph.output[0].name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    return Entry(lambda: (session.run_with_iobinding(bound), y), lambda kept: kept[1])


def openvino(job: Job) -> Entry:
    """Set for latency, and held to float32, since it would take bfloat16 where it can."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so it reports no usage
    from openvino import Core, Tensor

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": job.threads,
        "ENABLE_HYPER_THREADING": True,  # or it may use fewer threads than the others
        "ENABLE_CPU_PINNING": False,  # or it pins the thread that the others run on too
    }
    core = Core()
    model = core.compile_model(core.read_model(job.model.SerializeToString()), "CPU", settings)
    request = model.create_infer_request()
    request.set_input_tensor(Tensor(job.x.numpy(), shared_memory=True))
    return Entry(lambda: request.infer(share_outputs=True), lambda outputs: outputs[0])


def search_with_tvm(module: Any, target: Any, records: Path, trials: int) -> None:
    import tvm
    from tvm.s_tir import meta_schedule

    # The stock builder first loads every GPU's intrinsics, which can take longer than its timeout.
    builder = meta_schedule.builder.LocalBuilder(
        f_build=lambda candidate, machine, _: tvm.driver.build(candidate, target=machine)
    )
    meta_schedule.relax_integration.tune_relax(
        module, {}, target, str(records), trials * 8, trials, builder=builder
    )


def tvm_tuned(job: Job) -> Entry | None:
    """Relax's ONNX importer, then MetaSchedule."""
    if not is_fixed_kernel(job.work):
        return None
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    processor = tvm.target.codegen.llvm_get_system_cpu() if job.target == "host" else job.target
    target = tvm.target.Target({"kind": "llvm", "mcpu": processor, "num-cores": job.threads})
    records = records_folder(job, f"TVM {tvm.__version__} {job.tvm_trials}")
    prepare = tvm.relax.get_pipeline(
        "static_shape_tuning", total_trials=0, target=target, work_dir=str(records)
    )
    if not (records / "done").exists():
        search_with_tvm(prepare(from_onnx(job.model)), target, records, job.tvm_trials)
        (records / "done").touch()
    module = prepare(from_onnx(job.model))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, target=target), tvm.cpu())
    function, x = machine["main"], tvm.runtime.tensor(job.x.numpy())
    return Entry(lambda: function(x), lambda y: y.numpy())


def halide_autoscheduled(job: Job) -> Entry | None:
    if not is_fixed_kernel(job.work):
        return None
    from in_halide import autoscheduled

    y = new_output(job).numpy()
    saved = records_folder(job, "Halide") / "pipeline.hlpipe"
    run = autoscheduled(job.work, job.x.numpy(), y, job.threads, job.target, saved)
    return Entry(run, lambda _: y)


@dataclass
class Peer:
    package: str
    enter: Callable[[Job], Entry | None]  # None for a workload that it does not take


PEERS = {
    "PyTorch": Peer("torch", eager),
    "torch.compile": Peer("torch", compiled),
    "ONNX Runtime": Peer("onnxruntime", onnx_runtime),
    "OpenVINO": Peer("openvino", openvino),
    "Halide": Peer("halide", halide_autoscheduled),
    "TVM": Peer("apache-tvm", tvm_tuned),
}
