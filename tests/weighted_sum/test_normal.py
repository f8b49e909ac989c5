import numpy as np
import pytest
from scipy.integrate import quad

from rootn.kernels import normal

CASES = [
    (0.3, -1, 2),
    (-4, -1, 1),
    (5.9, -np.inf, 0),
    (-6.1, 0, np.inf),
    (7, -0.01, 0.01),
    (100, -1, 1),
    (-3e3, -2, 2),
    (1e6, -1, 0),
    (0.5, -1e-9, 1e-9),
    (0.0, -0.1, 0.1),
    (0.4, -0.07, 0.07),
    (1e5, -1e-6, 1e-6),
    (2, -1e9, 1e9),
]


def integral(centre, low, high, function, until=np.inf):
    """Of function(t - mode) times the density, by quadrature where the mass is."""
    mode = np.clip(centre, low, high)
    reach = 40 / max(1, abs(centre - mode))
    ends = max(low - mode, -reach), min(high - mode, reach, until - mode)
    size = (min(high - low, reach / 40)) ** 3

    def integrand(s):
        return function(s) * np.exp(s * (centre - mode) - s * s / 2)

    return quad(integrand, *ends, epsabs=1e-12 * size, epsrel=1e-11, full_output=True)[0]


@pytest.mark.parametrize("case", CASES)
def test_moments_and_quantiles_match_quadrature(case):
    mass = integral(*case, np.ones_like)
    shift = integral(*case, lambda s: s) / mass
    variance = integral(*case, lambda s: (s - shift) ** 2) / mass
    mean, ours = normal.truncated_moments(*case)
    assert mean == pytest.approx(np.clip(*case) + shift, rel=0, abs=1e-8 * variance**0.5)
    assert ours == pytest.approx(variance, rel=1e-7, abs=0)
    for q in (0.01, 0.5, 0.9):
        below = integral(*case, np.ones_like, until=normal.truncated_quantile(*case, q))
        assert below / mass == pytest.approx(q, abs=1e-6)


def test_mixed_cases_in_one_array_match_each_alone():
    together = np.transpose(normal.truncated_moments(*np.transpose(CASES)))
    alone = [normal.truncated_moments(*case) for case in CASES]
    np.testing.assert_allclose(together, alone, rtol=1e-12, atol=1e-15)
