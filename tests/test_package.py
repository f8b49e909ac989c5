import subprocess
import sys

import numpy as np
import pytest

import rootn


def test_every_public_name_loads():
    assert all(getattr(rootn, name) is not None for name in rootn.__all__)


def test_importing_loads_nothing_heavy():
    code = "import sys, rootn; print({'numpy', 'numba', 'pandas', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(ImportError, match=r"pip install arviz"):
        rootn.mean(np.arange(9.0), method="bayes").to_arviz()
