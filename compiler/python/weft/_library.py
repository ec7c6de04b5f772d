"""The C API through ctypes, which releases the GIL for each call."""

import ctypes
import inspect
import os
import warnings
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

# An address of one of the library's objects, or None for NULL.
Handle = int | None

# The result and the arguments of each function, after its prefix "weft_".
_SIGNATURES: dict[str, list[Any]] = {
    "version": [c_char_p],
    "context_create": [c_void_p],
    "context_free": [None, c_void_p],
    "error": [c_char_p, c_void_p],
    "clear_error": [None, c_void_p],
    "warning": [c_char_p, c_void_p, c_int],
    "array_wrap": [c_void_p, c_void_p, c_int, c_int, c_void_p, c_void_p],
    "array_free": [None, c_void_p],
    "array_type": [c_int, c_void_p],
    "array_rank": [c_int, c_void_p],
    "array_shape": [ctypes.POINTER(c_int64), c_void_p],
    "array_data": [c_void_p, c_void_p],
    "model_load": [c_void_p, c_void_p, c_char_p],
    "model_parse": [c_void_p, c_void_p, c_char_p, c_size_t, c_char_p],
    "model_output_name": [c_char_p, c_void_p, c_int],
    "model_bind_dim_range": [c_int, c_void_p, c_char_p, c_int64, c_int64],
    "model_bind_constant": [c_int, c_void_p, c_char_p, c_void_p],
    "model_graph": [c_void_p, c_void_p],
    "graph_input_count": [c_int, c_void_p],
    "graph_output_count": [c_int, c_void_p],
    "graph_input": [c_void_p, c_void_p, c_int],
    "graph_output": [c_void_p, c_void_p, c_int],
    "graph_create_outputs": [c_int, c_void_p, c_void_p, c_void_p],
    "tensor_name": [c_char_p, c_void_p],
    "tensor_type": [c_int, c_void_p],
    "rank": [c_int, c_void_p],
    "dim": [c_void_p, c_void_p, c_int],
    "as_integer": [c_bool, c_void_p, c_void_p],
    "expr_text": [c_char_p, c_void_p],
    "find_target": [c_void_p, c_void_p, c_char_p],
    "target_with": [c_void_p, c_void_p, c_void_p, c_int, c_char_p],
    "schedule_create": [c_void_p, c_void_p, c_void_p],
    "replay": [c_int, c_void_p, c_char_p, c_size_t, c_char_p],
    "replay_file": [c_int, c_void_p, c_char_p],
    "apply_default_rules": [c_int, c_void_p],
    "schedule_text": [c_char_p, c_void_p],
    "compile": [c_void_p, c_void_p],
    "program_free": [None, c_void_p],
    "program_loops": [c_char_p, c_void_p],
    "program_report": [c_char_p, c_void_p],
    "state_create": [c_void_p, c_void_p],
    "state_reset": [c_int, c_void_p, c_void_p],
    "run_with_state": [c_int, c_void_p, c_void_p, c_void_p, c_void_p],
    "time": [c_void_p, c_void_p, c_void_p, c_void_p, c_double],
    "timing_name": [c_char_p, c_void_p],
    "timing_seconds": [c_double, c_void_p],
    "timing_instructions": [c_int64, c_void_p],
    "timing_cycles": [c_int64, c_void_p],
    "timing_operations": [c_int64, c_void_p],
    "timing_bytes": [c_int64, c_void_p],
    "timing_kernel": [c_void_p, c_void_p, c_int],
    "name_from_path": [c_char_p, c_void_p, c_char_p],
    "ship": [c_int, c_void_p, c_char_p, c_char_p],
}

library = ctypes.CDLL(str(Path(__file__).with_name("libweft.so")))
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _function = getattr(library, f"weft_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


class Error(Exception):
    """weft refused a model, a schedule or an array. The message is the library's own."""


class ModelWarning(UserWarning):
    """weft accepted something that looks wrong."""


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a NUL character")
    return encoded


def decode(text: bytes | None) -> str:
    return os.fsdecode(text or b"")


def _warn(message: str) -> None:
    """Python shows a warning once for each line, so the line has to be the user's."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ModelWarning, stacklevel=level)


class Context:
    """Owns a context, and the programs made from it."""

    def __init__(self) -> None:
        self.handle: Handle = library.weft_context_create()
        self.programs: list[Handle] = []
        self._warning_count = 0
        self._warned: set[bytes] = set()
        if not self.handle:
            raise MemoryError

    def free(self) -> None:
        while self.programs:
            library.weft_program_free(self.programs.pop())
        library.weft_context_free(self.handle)
        self.handle = None

    def check(self) -> None:
        """Raises the error and issues the warnings of the calls so far."""
        error = library.weft_error(self.handle)
        if error is not None:
            library.weft_clear_error(self.handle)
            raise Error(decode(error))
        while (warning := library.weft_warning(self.handle, self._warning_count)) is not None:
            self._warning_count += 1
            if warning not in self._warned:
                self._warned.add(warning)
                _warn(decode(warning))
