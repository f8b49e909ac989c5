import numba
import pytest

from rootn.kernels.jit import kernel


def test_a_kernel_runs_where_it_cannot_be_cached():
    """A function with no file is refused a cache just as one with no writable folder is."""
    namespace = {"__name__": "nowhere"}
    exec("def double(x): return 2 * x", namespace)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert kernel(namespace["double"])(21) == 42
