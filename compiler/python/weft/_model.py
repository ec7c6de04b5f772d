"""A compiled model."""

import ctypes
import operator
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import TYPES, Array, handles, noise, wrap
from ._library import Context, Error, Handle, decode, encode, library

Path = str | os.PathLike[str]
Options = Mapping[str, Path | int]

# In the order of weft_target_option.
_OPTIONS = (
    "cpu features float_abi fallback cc runner vendor_lib timeout device "
    "code_section weights_section kernel_hooks offload group_items local_bytes texture_side"
).split()


class Message(Protocol):
    """An onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...


@dataclass(frozen=True)
class Tensor:
    """An input or an output. An extent that is known only at run time is a string."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


@dataclass(frozen=True)
class Timing:
    """The median cost of one run: seconds, an emulator's instructions or a board's cycles.

    The other two are 0.
    """

    name: str
    seconds: float
    instructions: int
    cycles: int
    operations: int
    bytes: int
    kernels: tuple["Timing", ...]


def _describe_tensor(name: bytes, tensor: Handle) -> Tensor:
    shape: list[int | str] = []
    for axis in range(library.weft_rank(tensor)):
        extent, value = library.weft_dim(tensor, axis), ctypes.c_int64()
        is_fixed = library.weft_as_integer(extent, ctypes.byref(value))
        shape.append(value.value if is_fixed else decode(library.weft_expr_text(extent)))
    return Tensor(decode(name), TYPES[library.weft_tensor_type(tensor)], tuple(shape))


def _describe_timing(timing: Handle) -> Timing:
    kernels: list[Timing] = []
    while kernel := library.weft_timing_kernel(timing, len(kernels)):
        kernels.append(_describe_timing(kernel))
    return Timing(
        decode(library.weft_timing_name(timing)),
        library.weft_timing_seconds(timing),
        library.weft_timing_instructions(timing),
        library.weft_timing_cycles(timing),
        library.weft_timing_operations(timing),
        library.weft_timing_bytes(timing),
        tuple(kernels),
    )


def _make_schedule(
    context: Context, graph: Handle, name: str, options: Options, steps: Path
) -> Handle:
    target = library.weft_find_target(context.handle, encode(name))
    context.check()
    for option, value in options.items():
        if option not in _OPTIONS:
            raise Error(f"there is no option '{option}'; the options are {', '.join(_OPTIONS)}")
        text = encode(str(value) if isinstance(value, int) else value)
        target = library.weft_target_with(context.handle, target, _OPTIONS.index(option), text)
        context.check()
    schedule: Handle = library.weft_schedule_create(graph, target)
    if isinstance(steps, str) and "\n" in steps:
        text = os.fsencode(steps)
        library.weft_replay(schedule, text, len(text), b"schedule")
    elif steps not in ("default", "none"):
        library.weft_replay_file(schedule, encode(steps))
    if steps != "none":
        library.weft_apply_default_rules(schedule)
    context.check()
    return schedule


class Model:
    """Made by `compile`. Threads may share one, but its calls then take turns."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    schedule: str
    """Every step that was taken, as a schedule file."""

    def __init__(
        self, context: Context, model: Handle, graph: Handle, schedule: Handle, name: str
    ) -> None:
        self._context, self._graph, self._name = context, graph, name
        self._lock = threading.RLock()
        self._program = library.weft_compile(schedule)
        context.programs.append(self._program)
        self._state = Array(library.weft_state_create(graph))
        context.check()
        self.schedule = decode(library.weft_schedule_text(schedule))
        tensors = (
            library.weft_graph_input(graph, i) for i in range(library.weft_graph_input_count(graph))
        )
        self.inputs = tuple(_describe_tensor(library.weft_tensor_name(t), t) for t in tensors)
        self.outputs = tuple(
            _describe_tensor(
                library.weft_model_output_name(model, i), library.weft_graph_output(graph, i)
            )
            for i in range(library.weft_graph_output_count(graph))
        )
        weakref.finalize(self, context.free).atexit = False

    def __reduce__(self) -> str:
        raise TypeError("a compiled model cannot be copied or pickled; compile it again")

    def __call__(
        self,
        /,
        *inputs: ArrayLike,
        out: NDArray[Any] | Sequence[NDArray[Any]] | None = None,
        **named: ArrayLike,
    ) -> Any:
        """Runs the model. Gives its output, or a tuple if it has several.

        `out` holds arrays to write them to. A model that keeps state carries it to the next call.
        """
        given = [out] if isinstance(out, np.ndarray) else out
        with self._lock:
            arguments = self._wrap_inputs(inputs, named)
            outputs = self._new_outputs(arguments) if given is None else self._wrap_outputs(given)
            results = tuple(map(np.asarray, outputs)) if given is None else tuple(given)
            if given is not None:
                _check_apart(results, [np.asarray(array) for array in arguments])
            library.weft_run_with_state(
                self._program, handles(arguments), handles(outputs), self._state.handle
            )
            self._context.check()
        return results[0] if len(results) == 1 else results

    def reset(self) -> None:
        """Puts the model's state, if it keeps any, back to how it began."""
        with self._lock:
            library.weft_state_reset(self._graph, self._state.handle)
            self._context.check()

    @property
    def loops(self) -> str:
        """The loop nests as scheduled."""
        with self._lock:
            text = library.weft_program_loops(self._program)
            self._context.check()
        return decode(text)

    @property
    def report(self) -> str:
        """The model's signature, its memory and its kernels."""
        with self._lock:
            text = library.weft_program_report(self._program)
            self._context.check()
        return decode(text)

    def bench(self, /, *inputs: ArrayLike, seconds: float = 0.5, **named: ArrayLike) -> Timing:
        """Times the whole and each kernel. With no inputs, it makes some up."""
        if not inputs and not named:
            inputs = tuple(map(_invent_input, self.inputs))
        with self._lock:
            arguments = self._wrap_inputs(inputs, named)
            outputs = self._new_outputs(arguments)
            timing = library.weft_time(self._program, handles(arguments), handles(outputs), seconds)
            self._context.check()
            return _describe_timing(timing)

    def ship(
        self,
        folder: Path,
        *,
        name: str | None = None,
        target: str | None = None,
        options: Options | None = None,
        schedule: Path = "default",
    ) -> None:
        """Writes the header, the code and a CMakeLists.txt, which need nothing of weft.

        With a `target`, the model is compiled afresh for it, with `options` and `schedule`.
        """
        if target is None and (options or schedule != "default"):
            raise Error("`options` and `schedule` need a `target`")
        stem, path = encode(name or self._name), encode(folder)
        with self._lock:
            program = self._program
            if target is not None:
                steps = _make_schedule(self._context, self._graph, target, options or {}, schedule)
                program = library.weft_compile(steps)
            library.weft_ship(program, stem, path)
            self._context.check()

    def _wrap_inputs(
        self, inputs: Sequence[ArrayLike], named: Mapping[str, ArrayLike]
    ) -> list[Array]:
        names = [tensor.name for tensor in self.inputs]
        if len(inputs) > len(names) or sorted(named) != sorted(names[len(inputs) :]):
            raise Error(
                f"the model takes the inputs {names}, "
                f"but is given {len(inputs)} by position and {list(named)} by name"
            )
        values = [*inputs, *(named[name] for name in names[len(inputs) :])]
        # Python's own numbers and lists have no element type, so they take the input's.
        arrays = (
            np.asarray(value, None if hasattr(value, "dtype") else tensor.dtype)
            for value, tensor in zip(values, self.inputs, strict=True)
        )
        return [wrap(self._context, array) for array in arrays]

    def _new_outputs(self, inputs: Sequence[Array]) -> list[Array]:
        made = (ctypes.c_void_p * len(self.outputs))()
        library.weft_graph_create_outputs(self._graph, handles(inputs), made)
        outputs = [Array(handle) for handle in made]
        self._context.check()
        return outputs

    def _wrap_outputs(self, arrays: Sequence[NDArray[Any]]) -> list[Array]:
        if len(arrays) != len(self.outputs):
            raise Error(f"`out` has {len(arrays)} arrays, but the model has {len(self.outputs)}")
        if not all(array.flags.carray and array.dtype.isnative for array in arrays):
            raise Error("an array in `out` must be dense, aligned and writeable")
        return [wrap(self._context, array) for array in arrays]


def _check_apart(outputs: Sequence[NDArray[Any]], inputs: Sequence[NDArray[Any]]) -> None:
    for position, output in enumerate(outputs):
        if any(np.may_share_memory(output, other) for other in (*inputs, *outputs[:position])):
            raise Error("an array in `out` overlaps an input or another output")


def _invent_input(tensor: Tensor) -> NDArray[Any]:
    shape = [extent for extent in tensor.shape if isinstance(extent, int)]
    if len(shape) < len(tensor.shape):
        raise Error(
            f"input '{tensor.name}' has the shape {tensor.shape}; "
            "give an array for it, or fix its size with `dims`"
        )
    return noise(shape, tensor.dtype)


def _load(context: Context, source: Path | bytes | Message) -> tuple[Handle, str]:
    """Gives the model, and a name to ship it under."""
    if isinstance(source, str | os.PathLike):
        path = encode(source)
        name = decode(library.weft_name_from_path(context.handle, path))
        return library.weft_model_load(context.handle, path), name
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    else:
        data = source.SerializeToString()
    file_name = b"model.tflite" if data[4:8] == b"TFL3" else b"model.onnx"
    return library.weft_model_parse(context.handle, data, len(data), file_name), "model"


def _bind_dim(model: Handle, name: str, size: int | tuple[int, int]) -> None:
    low, high = map(operator.index, size if isinstance(size, tuple) else (size, size))
    if max(abs(low), abs(high)) >= 2**63:
        raise Error(f"dimension '{name}' cannot be {size}: a size is from 0 to 2^44")
    library.weft_model_bind_dim_range(model, encode(name), low, high)


def compile(
    source: Path | bytes | Message,
    *,
    dims: Mapping[str, int | tuple[int, int]] | None = None,
    constants: Mapping[str, ArrayLike] | None = None,
    target: str = "host",
    options: Options | None = None,
    schedule: Path = "default",
) -> Model:
    """Compiles a model: the path or the bytes of an ONNX or TFLite file, or an onnx.ModelProto.

    `dims` fixes open dimensions, or bounds them with (low, high). The rest stay run-time sizes.
    `constants` makes inputs constant. `options` are the target's, such as {"cpu": "cortex-a76"}.
    `schedule` is "default", "none", or the path or the text of a schedule file.
    """
    context = Context()
    try:
        model, name = _load(context, source)
        context.check()
        for dim, size in (dims or {}).items():
            _bind_dim(model, dim, size)
        for input_name, values in (constants or {}).items():
            array = wrap(context, np.asarray(values))
            library.weft_model_bind_constant(model, encode(input_name), array.handle)
        graph = library.weft_model_graph(model)
        steps = _make_schedule(context, graph, target, options or {}, schedule)
        return Model(context, model, graph, steps, name)
    except BaseException:
        context.free()
        raise
