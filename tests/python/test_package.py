"""The Python package. tests/install/python_test.c installs it, and writes the .tflite files."""

import copy
import ctypes
import gc
import itertools
import subprocess
import threading
import unittest
from pathlib import Path

import numpy as np
import onnx.parser
import weft
from numpy.testing import assert_array_equal


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> model {graph}')


RELU = parse("(float[batch, 3] x) => (float[batch, 3] y) { y = Relu(x) }")
PAIR = parse("(float[2] a, float[2] b) => (float[2] s, float[2] d) { s = Add(a, b) d = Sub(a, b) }")
PRODUCT = parse("(float[n, n] a, float[n, n] b) => (float[n, n] c) { c = MatMul(a, b) }")
X = np.array([[-1, 2, -3], [4, -5, 6]], np.float32)


def heap_bytes():
    class Statistics(ctypes.Structure):
        _fields_ = [("counts", ctypes.c_size_t * 10)]

    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Statistics
    counts = mallinfo2().counts
    mapped, in_use = counts[4], counts[7]
    return mapped + in_use


class Sources(unittest.TestCase):
    def test_onnx_as_a_path_bytes_or_message(self):
        Path("my relu.onnx").write_bytes(RELU.SerializeToString())
        for source in ("my relu.onnx", Path("my relu.onnx"), RELU.SerializeToString(), RELU):
            assert_array_equal(weft.compile(source)(X), np.maximum(X, 0))

    def test_tflite_as_a_path_or_bytes(self):
        for source in ("dense.tflite", Path("dense.tflite").read_bytes()):
            assert_array_equal(weft.compile(source)(np.int8([[1, 2, 3]])), np.int8([[19, 7]]))

    def test_dims_are_fixed_bounded_or_open(self):
        self.assertEqual(weft.compile(RELU).inputs, (weft.Tensor("x", np.float32, ("batch", 3)),))
        self.assertEqual(weft.compile(RELU, dims={"batch": 2}).outputs[0].shape, (2, 3))
        bounded = weft.compile(RELU, dims={"batch": (0, 1)})
        self.assertEqual(bounded(X[:0]).shape, (0, 3))
        self.assertRaisesRegex(weft.Error, "must be from 0 to 1", bounded, X)

    def test_a_constant_leaves_the_signature(self):
        model = weft.compile(PAIR, constants={"a": np.float32([5, 6])})
        assert_array_equal(model([1, 2]), [[6, 8], [4, 4]])

    def test_options_reach_the_target(self):
        for limits in ({"group_items": 8}, {"group_items": "8"}):
            model = weft.compile(RELU, dims={"batch": 999}, target="adreno", options=limits)
            self.assertRegex(model.schedule, r"split y \S+ 8\n")
        with self.assertRaisesRegex(weft.Error, "take 'all' that they can"):
            weft.compile(RELU, target="hifi4", options={"offload": "some"})

    def test_no_option_of_the_library_lacks_a_name(self):
        context, library = weft._library.Context(), weft._library.library
        target = library.weft_find_target(context.handle, b"adreno")
        library.weft_target_with(context.handle, target, len(weft._model._OPTIONS), b"1")
        self.assertRaisesRegex(weft.Error, "one of its options", context.check)
        context.free()

    def test_mistakes_are_errors_with_the_cause(self):
        for message, source, arguments in [
            ("missing.onnx", "missing.onnx", {}),
            ("model.onnx", b"\xff\xff", {}),
            ("NUL", "a\0b", {}),
            ("no open dimension 'bach'", RELU, {"dims": {"bach": 1}}),
            ("cannot be", RELU, {"dims": {"batch": 2**64 + 1}}),
            ("cortex-m5'", RELU, {"target": "cortex-m5"}),
            ("no option 'cup'", RELU, {"options": {"cup": "znver3"}}),
            ("schedule:2: there is no loop", RELU, {"schedule": "weft-schedule 1\nunroll y q"}),
        ]:
            self.assertRaisesRegex(weft.Error, message, weft.compile, source, **arguments)


class Calls(unittest.TestCase):
    def test_inputs_by_position_or_name(self):
        model = weft.compile(PAIR)
        assert_array_equal(model([3, 4], b=[1, 2]), [[4, 6], [2, 2]])
        assert_array_equal(model(b=[3, 4], a=[1, 2]), [[4, 6], [-2, -2]])
        self.assertRaisesRegex(weft.Error, r"takes the inputs \['a', 'b'\]", model, [1, 2], a=[1])

    def test_any_strides_and_byte_order(self):
        model = weft.compile(RELU)
        for array in (np.asfortranarray(X), X[::-1], X.astype(">f4")):
            assert_array_equal(model(array), np.maximum(array, 0))

    def test_a_dense_input_is_not_copied(self):
        context = weft._library.Context()
        self.assertTrue(np.shares_memory(np.asarray(weft._arrays.wrap(context, X)), X))
        context.free()

    def test_a_result_outlives_its_model(self):
        result = weft.compile(RELU)(X)[1]
        gc.collect()
        weft.compile(RELU)(-X)
        assert_array_equal(result, [4, 0, 6])

    def test_out_is_written_in_place(self):
        model, out = weft.compile(RELU), np.zeros_like(X)
        self.assertIs(model(X, out=out), out)
        assert_array_equal(out, np.maximum(X, 0))
        self.assertRaisesRegex(weft.Error, "overlaps", model, out, out=out)
        self.assertRaisesRegex(weft.Error, "dense", model, X, out=out[::-1])

    def test_state_is_carried_until_a_reset(self):
        delay = weft.compile("delay.tflite")
        assert_array_equal([delay([1, 2]), delay([3, 4])], [[0, 0], [1, 2]])
        delay.reset()
        assert_array_equal(delay([5, 6]), [0, 0])

    def test_the_model_works_on_after_an_error(self):
        model = weft.compile(RELU)
        self.assertRaisesRegex(weft.Error, "input 'x' has the wrong type", model, X.astype(float))
        self.assertRaisesRegex(weft.Error, "no element type complex", model, X.astype(complex))
        self.assertRaises(TypeError, copy.copy, model)
        assert_array_equal(model(X), np.maximum(X, 0))

    def test_other_threads_run_during_a_call(self):
        """Only a thread that runs meanwhile can see the first row written, and not the last."""
        model = weft.compile(PRODUCT, dims={"n": 500}, schedule="none")
        a, out = np.ones((500, 500), np.float32), np.zeros((500, 500), np.float32)
        caller = threading.Thread(target=lambda: model(a, a, out=out))
        caller.start()
        has_seen_it_half_done = False
        while caller.is_alive():
            has_seen_it_half_done |= out[0, 0] == 500 and out[-1, -1] == 0
        self.assertTrue(has_seen_it_half_done)


class Tools(unittest.TestCase):
    def test_the_schedule_replays(self):
        model = weft.compile(PRODUCT, dims={"n": 64})
        self.assertIn("vectorize c", model.schedule)
        Path("saved").write_text(model.schedule)
        for schedule in (model.schedule, "saved"):
            again = weft.compile(PRODUCT, dims={"n": 64}, schedule=schedule)
            self.assertEqual(again.loops, model.loops)
        self.assertIn("operator MatMul", model.report)

    def test_warnings_are_pythons(self):
        with self.assertWarnsRegex(weft.ModelWarning, "without vectors") as caught:
            weft.compile(PRODUCT, dims={"n": 64}, schedule="weft-schedule 1\nparallel c m")
        self.assertEqual(caught.filename, __file__)

    def test_bench(self):
        timing = weft.compile(PRODUCT, dims={"n": 8}).bench(seconds=0.01)
        self.assertGreater(timing.seconds, 0)
        self.assertEqual((timing.kernels[-1].name, timing.operations), ("c", 2 * 8**3))
        self.assertRaisesRegex(weft.Error, "fix its size", weft.compile(RELU).bench)
        self.assertEqual(weft.compile(RELU).bench(X, seconds=0.01).bytes, 2 * X.nbytes)

    def test_ship_for_this_target_or_another(self):
        model = weft.compile("dense.tflite")
        model.ship("out")
        model.ship("out", name="board", target="cortex-m55")
        for name, machine in (("dense", "X86-64"), ("board", "ARM")):
            self.assertIn(f"{name}_run(", Path(f"out/{name}.h").read_text())
            header = subprocess.check_output(["readelf", "-h", f"out/{name}.o"], text=True)
            self.assertIn(machine, header)


class Memory(unittest.TestCase):
    def assert_steady(self, count, work):
        """No allocation takes less than 16 bytes, so one that is lost each time shows."""
        for _ in range(20):
            work()
        before = heap_bytes()
        for _ in range(count):
            work()
        self.assertLess(heap_bytes() - before, 12 * count)

    def test_a_thousand_compiles(self):
        source, counter = PAIR.SerializeToString(), itertools.count()

        def work():
            model = weft.compile(source)
            if next(counter) % 10 == 0:  # machine code takes far longer than the rest
                model([1, 2], [3, 4])

        self.assert_steady(1000, work)

    def test_a_thousand_refusals(self):
        self.assert_steady(
            1000, lambda: self.assertRaises(weft.Error, weft.compile, RELU, target="none")
        )

    def test_many_calls(self):
        model = weft.compile(RELU)
        self.assert_steady(10000, lambda: model(X))


if __name__ == "__main__":
    unittest.main()
