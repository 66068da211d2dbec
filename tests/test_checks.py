import numpy as np
import pytest
from autograd.extend import defvjp, primitive
from checks import assert_gradient


def test_assert_gradient_rejects_incorrect_vjp():
    sum_squares = primitive(lambda x: (x**2).sum())
    defvjp(sum_squares, lambda result, x: lambda output_gradient: output_gradient * x)  # lacks a factor of 2
    with pytest.raises(AssertionError):
        assert_gradient(sum_squares, np.ones(2))
