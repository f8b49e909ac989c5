import arviz
import numpy as np
import pytest
from scipy.signal import lfilter

from rootn.inference.chains import effective_size, rhat

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def autoregressive(correlation, length):
    return lfilter([1], [1, -correlation], np.random.default_rng(0).standard_normal((4, length)))


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_effective_size_is_the_closed_form(correlation):
    exact = 4 * 100_000 * (1 - correlation) / (1 + correlation)
    assert effective_size(autoregressive(correlation, 100_000)) == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("offset", [0.0, 2.0])
def test_diagnostics_equal_arviz(offset):
    draws = autoregressive(0.6, 500) + offset * np.array([[1], [0], [0], [0]])
    assert rhat(draws) == pytest.approx(float(arviz.rhat(draws)), rel=1e-6)
    assert effective_size(draws) == pytest.approx(float(arviz.ess(draws, method="mean")), rel=0.03)
