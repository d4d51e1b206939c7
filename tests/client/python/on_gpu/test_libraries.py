"""The package with the real CuPy and PyTorch, on a GPU. The GPU bundle runs this with unittest."""

import contextlib
import importlib.util
import os
import unittest

import cupy
import numpy as np
from numpy.testing import assert_array_equal

import stencild
from stencild import jobs

CUDA = stencild.Options(backend="cuda")
ADD = """
horizontal Cell; vertical K;
stencil add(x: f64[Cell, K], by: f64, y: f64[Cell, K]) { y = x + by; }
"""
GATHER = """
horizontal Cell; local Pair(2);
stencil gather(x: f64[Cell], Pair: i32[Cell, Pair] -> Cell skip -1, y: f64[Cell]) {
  y = sum_over(x[Pair], Pair);
}
"""
X = np.arange(1000.0 * 7).reshape(1000, 7)
# So many calls on so large an array are still running when the host has gone on.
LARGE = (int(os.environ.get("STENCILD_TEST_COLUMNS", 1 << 20)), 32)
CALLS = 50


class Only:
    """Hides all of `array` but the attributes that are named."""

    def __init__(self, array, *names):
        for name in names:
            setattr(self, name, getattr(array, name))
        self.array = array


class WithCuPy(unittest.TestCase):
    def setUp(self):
        self.add = stencild.compile(ADD, CUDA)

    def test_takes_any_layout(self):
        for order in "CF":
            for index in (np.s_[:, :], np.s_[::-1, 1::2], np.s_[:0]):
                with self.subTest(order=order, index=index):
                    x, y = cupy.asarray(X, order=order), cupy.asarray(0 * X, order=order)
                    self.add(x[index], 1, y[index])
                    expected = 0 * X
                    expected[index] = X[index] + 1
                    assert_array_equal(cupy.asnumpy(y), expected)

    def test_replays_a_recorded_step_as_graphs_and_profiles_it(self):
        for stream in (contextlib.nullcontext(), cupy.cuda.Stream(non_blocking=True)):
            with self.subTest(stream=stream), stream:
                x, y = cupy.asarray(X, order="F"), cupy.asarray(0 * X, order="F")
                with stencild.record(swaps=[(x, y)]) as step:
                    self.add(x, 1, y)
                    # These overlap, and so need a workspace.
                    self.add(y[:-1], 0, y[1:])
                step.replay(8)
                with stencild.profile() as profile:
                    step.replay()
                assert_array_equal(cupy.asnumpy(step.in_place_of(x))[10:], X[:-10] + 10)
                self.assertEqual(profile.to_dict()["programs"][0]["calls"], 2)

    @unittest.skipUnless(hasattr(cupy.ndarray, "__dlpack__"), "this CuPy has no DLPack")
    def test_takes_dlpack_alone_after_the_work_of_its_producer(self):
        x = cupy.asarray(np.zeros(LARGE), order="F")
        tensor = Only(x, "__dlpack__", "__dlpack_device__")
        cupy.cuda.runtime.deviceSynchronize()
        with cupy.cuda.Stream(non_blocking=True):
            for _ in range(CALLS):
                self.add(x, 1, x)
            self.add(tensor, 1, tensor)
        assert (cupy.asnumpy(x) == CALLS + 1).all()

    def test_follows_the_current_stream_and_orders_a_named_one_both_ways(self):
        named = self.add.on(cupy.cuda.Stream(non_blocking=True))
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.asarray(np.zeros(LARGE), order="F")
            for stencil in (self.add, named, self.add, named):
                for _ in range(CALLS):
                    stencil(x, 1, x)
            assert (cupy.asnumpy(x) == 4 * CALLS).all()

    def test_reads_a_table_again_after_invalidation(self):
        gather = stencild.compile(GATHER, CUDA)
        x, y = cupy.asarray([10.0, 20.0, 30.0]), cupy.asarray(np.zeros(3))
        table = cupy.asarray(np.array([[0, -1], [-1, -1], [0, 0]], np.int32), order="F")
        gather(x, table, y)
        assert_array_equal(cupy.asnumpy(y), [10, 0, 20])
        table[...] = 2
        stencild.invalidate_tables()
        gather(x, table, y)
        assert_array_equal(cupy.asnumpy(y), [60, 60, 60])

    def test_refuses_an_array_on_the_wrong_side(self):
        with self.assertRaisesRegex(stencild.ArgumentError, "'x'"):
            self.add(X, 1, cupy.asarray(X))
        with self.assertRaisesRegex(stencild.ArgumentError, "'x'.*GPU's memory"):
            stencild.compile(ADD, stencild.Options(backend="reference"))(cupy.asarray(X), 1, 0 * X)


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class WithPyTorch(unittest.TestCase):
    def setUp(self):
        self.torch = importlib.import_module("torch")
        if not self.torch.cuda.is_available():
            self.skipTest("this PyTorch has no CUDA")
        self.add = stencild.compile(ADD, CUDA)

    def test_follows_the_current_stream_and_orders_a_named_one_both_ways(self):
        torch = self.torch
        named = self.add.on(torch.cuda.Stream())
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.zeros(LARGE[::-1], dtype=torch.float64, device="cuda").T
            for stencil in [self.add, named] * CALLS:
                x += 1
                stencil(x, 1, x)
            assert (x == 4 * CALLS).all().item()

    def test_mixes_with_cupy_on_another_stream(self):
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.asarray(X)
            y = self.torch.zeros(X.shape, dtype=self.torch.float64, device="cuda")
            self.add(x, 1, y)
        assert_array_equal(y.cpu().numpy(), X + 1)

    def test_refuses_a_tensor_that_requires_a_gradient(self):
        x = self.torch.tensor(X, device="cuda", requires_grad=True)
        with self.assertRaisesRegex(stencild.ArgumentError, "gradient"):
            self.add(x, 1, x)


class AsAJob(unittest.TestCase):
    def test_steps_on_the_daemons_gpu(self):
        client = jobs.Client()
        x, y = client.upload(X, ["Cell", "K"]), client.zeros(X.shape, ["Cell", "K"])
        for buffer in (x, y):
            self.addCleanup(client.delete, buffer)
        call = jobs.Call(ADD, {"x": x, "by": 1, "y": y})
        job = client.run(jobs.Plan([call], steps=101, swaps=[(x, y)]))
        assert job.device.startswith("cuda:")
        assert_array_equal(client.download(x), X + 101)
