"""Arrays whose meaning depends on state that their memory does not show, such as a mask."""

import sys
import types

import numpy as np
import pytest

import stencild

SCALE = "horizontal I; stencil scale(x: f64[I], by: f64, y: f64[I]) { y = by * x; }"


@pytest.fixture(params=["cpu", "reference"])
def scale(request):
    return stencild.compile(SCALE, stencild.Options(backend=request.param))


def test_masked_elements_are_refused_wherever_they_are(scale):
    masked, y = np.ma.array([1.0, -999.0], mask=[0, 1]), np.zeros(2)
    for name, arguments in [
        ("x", (masked, 2.0, y)),
        ("x", (stencild.Field(masked), 2.0, y)),
        ("by", (y, np.ma.masked, y)),
        ("y", (y, 2.0, masked)),
    ]:
        with pytest.raises(stencild.ArgumentError, match=f"'{name}': it has masked elements"):
            scale(*arguments)
    assert (y.tolist(), masked.data.tolist()) == ([0, 0], [1, -999])


def test_a_mask_that_hides_nothing_is_accepted(scale):
    y = np.zeros(2)
    scale(np.ma.array([1.0, 2.0], mask=[0, 0]), 2.0, y)
    assert y.tolist() == [2, 4]


class Tensor:
    """A stand-in for torch.Tensor, with only the attributes that a call uses."""

    def __init__(self, requires_grad=False, is_neg=False):
        self.array = np.ones(2)
        self.version = 0
        self.requires_grad = requires_grad
        self.is_neg = lambda: is_neg
        self.is_inference = lambda: False

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def increment_version(self):
        self.version += 1


@pytest.fixture
def torch(monkeypatch):
    module = types.ModuleType("torch")
    module.Tensor = Tensor
    module.autograd = types.SimpleNamespace(graph=Tensor)
    monkeypatch.setitem(sys.modules, "torch", module)


@pytest.mark.usefixtures("torch")
def test_a_tensor_that_needs_a_gradient_or_is_lazily_negated_is_refused(scale):
    with pytest.raises(stencild.ArgumentError, match=r"pass tensor\.detach"):
        scale(Tensor(requires_grad=True), 2.0, Tensor())
    with pytest.raises(stencild.ArgumentError, match=r"pass tensor\.resolve_neg"):
        scale(Tensor(is_neg=True), 2.0, Tensor())


@pytest.mark.usefixtures("torch")
def test_only_a_tensor_that_is_written_gets_a_new_version(scale):
    x, y = Tensor(), Tensor()
    scale(x, 2.0, y)
    assert (x.version, y.version, y.array.tolist()) == (0, 1, [2, 2])
