"""Checks the results of weft and its peers, then times them in turns on the same threads.

The tables of docs/performance.md go to standard output, and every peer's time to standard error.
"""

import argparse
import contextlib
import ctypes
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import numpy as np
import torch

import catalogue
import contenders
import results
import workloads
from contenders import PEERS, Entry, Job

MEMORY = "memory"
PAUSE_SECONDS = 0.15  # for the threads of the one before to stop spinning
TURN_SECONDS = 0.04
USUAL_PEERS = [name for name in PEERS if name != "TVM"]  # its search is slow
QUICK_PEERS = ["PyTorch", "ONNX Runtime", "OpenVINO"]  # these compile nothing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="time only the workloads or tables whose names hold one of these")
    add("--random", type=int, metavar="N", help="time N random shapes, to look for cliffs")
    add("--seed", type=int, default=1)
    add("--peer", action="append", choices=PEERS, help="default: all but TVM; fewer with --random")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--target", default="host", help="for weft, TVM and Halide, such as x86-64-v3")
    add("--turns", type=int, default=5)
    add("--tvm-trials", type=int, default=64, help="for each of TVM's kernels")
    add("--chart", type=Path, default=contenders.BUILD_FOLDER / "bench/chart.svg")
    return parser.parse_args()


def set_up_process(threads: int) -> None:
    for name in ("WEFT_NUM_THREADS", "TVM_NUM_THREADS", "HL_NUM_THREADS"):
        os.environ[name] = str(threads)
    os.environ["TVM_BIND_THREADS"] = "0"  # or it pins the thread that the others run on too
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    # Peers that allocate their results should not pay for fresh pages on every call.
    for setting, value in ((-1, 1 << 30), (-4, 0)):  # M_TRIM_THRESHOLD, M_MMAP_MAX
        ctypes.CDLL(None).mallopt(setting, value)


def checked(entry: Entry, job: Job) -> Callable[[], object]:
    job.work.check(entry.result(entry.run()), job.expected.numpy())
    return entry.run


def memory_pace(job: Job) -> Callable[[], object]:
    """Reads as many bytes as the input has, and writes as many as the output has."""
    source, sink = (torch.ones(tensor.nbytes // 4 + 1) for tensor in (job.x, job.expected))
    return lambda: (source.sum(), sink.fill_(1))


def time_in_turns(calls: dict[str, Callable[[], object]], turns: int) -> dict[str, float]:
    """The median call of each contender's best turn."""
    medians: dict[str, list[float]] = {name: [] for name in calls}
    for name, call in list(calls.items()) * turns:
        time.sleep(PAUSE_SECONDS)
        call()
        stamps = [time.perf_counter()]
        while len(stamps) < 4 or stamps[-1] - stamps[0] < TURN_SECONDS:
            call()
            stamps.append(time.perf_counter())
        medians[name].append(float(np.median(np.diff(stamps))))
    return {name: min(values) for name, values in medians.items()}


def measure(work: workloads.Workload, peers: list[str], options: argparse.Namespace) -> results.Row:
    x = work.input()
    settings = options.threads, options.target, options.tvm_trials
    job = Job(work, work.model(), x, work.expected(), *settings)
    calls = {"weft": checked(contenders.weft(job), job)}
    for name in peers:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                if entry := PEERS[name].enter(job):
                    calls[name] = checked(entry, job)
        except Exception as error:  # each peer has its own kinds
            print(f"{name} is left out of '{work}': {str(error).strip()[:300]}", file=sys.stderr)
    if isinstance(work, workloads.Pool | workloads.Reduction):
        calls[MEMORY] = memory_pace(job)
    times = time_in_turns(calls, options.turns)
    return results.Row(str(work), times.pop("weft"), times, times.pop(MEMORY, None))


def conditions(rows: list[results.Row], options: argparse.Namespace) -> str:
    """The machine, and the version of each peer that took part."""
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(
        f"{name} {metadata.version(peer.package)}"
        for name, peer in PEERS.items()
        if any(name in row.peers for row in rows)
    )
    processor = found[1] if found else "an unknown processor"
    return f"Measured on {processor}, with {options.threads} threads, beside {versions}."


def chosen_workloads(options: argparse.Namespace) -> list[tuple[str, workloads.Workload]]:
    """Each workload, after the title of its table."""
    tables = catalogue.TABLES
    if options.random:
        tables = {"Random shapes": list(catalogue.random_workloads(options.seed, options.random))}
    return [
        (title, work)
        for title, works in tables.items()
        for work in works
        if any(word in title or word in str(work) for word in options.words or [""])
    ]


def main() -> int:
    options = parse_arguments()
    set_up_process(options.threads)
    peers = options.peer or (QUICK_PEERS if options.random else USUAL_PEERS)
    tables: results.Tables = {}
    failures = 0
    for title, work in chosen_workloads(options):
        try:
            row = measure(work, peers, options)
        except (AssertionError, subprocess.CalledProcessError) as error:
            print(f"weft FAILED on '{work}': {error}", file=sys.stderr)
            failures += 1
            continue
        print(results.every_time(row), file=sys.stderr)
        if row.peers:
            tables.setdefault(title, []).append(row)
    if not tables:
        print("No workload was timed beside a peer.", file=sys.stderr)
        return 1
    print(conditions(results.all_rows(tables), options), end="\n\n")
    print(results.markdown(tables, peers))
    options.chart.parent.mkdir(parents=True, exist_ok=True)
    options.chart.write_text(results.chart(tables))
    print(f"The chart is in {options.chart}.", file=sys.stderr)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
