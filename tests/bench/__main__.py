"""Checks weft and its peers against PyTorch, then times them in turns on the same threads."""

import argparse
import contextlib
import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

import contenders
import results
import workloads
from contenders import PEERS, Entry, Job

MEMORY = "memory"
PAUSE_SECONDS = 0.15  # for the threads of the one before to stop spinning
TURN_SECONDS = 0.04


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="time only the workloads whose names hold one of these")
    add("--random", type=int, metavar="N", help="time N random shapes, to look for cliffs")
    add("--seed", type=int, default=1)
    add("--peer", action="append", choices=PEERS, help="default: all; with --random, the quick two")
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
    expected = job.expected.numpy()
    actual = entry.result(entry.run())
    allowance = {"f": 1e-4 * float(np.abs(expected).max()), "i": int(expected.itemsize == 1)}
    np.testing.assert_allclose(
        actual.astype(float),
        expected,
        rtol=1e-3 if expected.dtype.kind == "f" else 0,
        atol=allowance[expected.dtype.kind],
    )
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
                if entry := PEERS[name](job):
                    calls[name] = checked(entry, job)
        except Exception as error:  # each peer has its own kinds
            print(f"{name} is left out of '{work}': {str(error).strip()[:300]}", file=sys.stderr)
    if not isinstance(work, workloads.Network):
        calls[MEMORY] = memory_pace(job)
    times = time_in_turns(calls, options.turns)
    return results.Row(str(work), times.pop("weft"), times, times.pop(MEMORY, None))


def summarise(rows: list[results.Row], peers: list[str]) -> None:
    print()
    for peer in [*peers, None]:
        if ratios := [row.ratio(peer) for row in rows if not peer or peer in row.peers]:
            mean = statistics.geometric_mean(ratios)
            print(
                f"- {peer or 'The fastest peer'} over weft: {mean:.2f}x"
                f" geometric mean, {min(ratios):.2f}x lowest, on {len(ratios)} workloads"
            )
    print("\nClosest to a peer, or behind one:\n")
    for row in sorted(rows, key=results.Row.ratio)[:5]:
        print(f"- {row.ratio():.2f}x: {row.name}")


def main() -> int:
    options = parse_arguments()
    set_up_process(options.threads)
    peers = options.peer or (["PyTorch", "ONNX Runtime"] if options.random else list(PEERS))
    chosen = list(workloads.random_workloads(options.seed, options.random or 0))
    rows, failures = [], 0
    print(results.table_head(peers))
    for work in chosen or workloads.CATALOGUE:
        if options.words and not any(word in str(work) for word in options.words):
            continue
        try:
            row = measure(work, peers, options)
        except (AssertionError, subprocess.CalledProcessError) as error:
            print(f"weft FAILED on '{work}': {error}", file=sys.stderr)
            failures += 1
            continue
        if row.peers:
            rows.append(row)
            print(results.table_row(row, peers), flush=True)
    if rows:
        summarise(rows, peers)
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        options.chart.write_text(results.chart(rows))
        print(f"\nThe chart is in {options.chart}.", file=sys.stderr)
    return int(failures > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main())
