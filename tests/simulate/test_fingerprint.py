import sys
from types import ModuleType

import numpy as np
import pytest

from rootn.simulate.fingerprint import fingerprint

SOURCE = """
import functools, threading
from dataclasses import dataclass
import numba, numpy as np, pandas as pd
import helpers, rootn
from scipy.stats import norm

WIDTH = 1.96
DESIGN = np.eye(3)
FRAME = pd.DataFrame({"a": [1.5, 2.5], "b": ["u", "v"]})
SETTINGS = {"trim": [0.1]}
LOCK = threading.Lock()
WORLD = rootn.worlds.SingletonGroups(100)
UNUSED = 1
median = UNUSED

@functools.cache
def cached(k):
    return k + 11 if k else cached(1)

@numba.njit
def compiled(x):
    return x + 12

@dataclass
class Model:
    scale: float = 13

    @functools.cached_property
    def lazy(self):
        return 14

    def fit(self, x):
        return np.median(x) * self.scale

def make(offset, model):
    def procedure(x, power=15):
        parts = [WIDTH * v for v in x], DESIGN, FRAME, SETTINGS, LOCK, WORLD, norm
        return parts, offset, cached(0), compiled, model.fit(x), model.lazy, helpers.extra(x)
    return procedure

procedure = functools.partial(make(16, Model(17)), power=18)
"""
HELPERS = "def extra(x): return 19"


@pytest.fixture
def load(monkeypatch):
    def loaded(old="", new=""):
        for name, source in [("helpers", HELPERS), ("analysis", SOURCE)]:
            module = ModuleType(name)
            monkeypatch.setitem(sys.modules, name, module)
            exec(source.replace(old, new), vars(module))
        return module.procedure

    return loaded


def test_comments_caches_and_unused_names_change_nothing(load):
    used = load("UNUSED = 1", "# A remark.\n\nUNUSED = 2")
    used([1.0])
    before = fingerprint(used)
    np.random.random()  # noqa: NPY002
    assert fingerprint(load()) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1.96", "2.58"),
        ("eye(3)", "eye(3)[::-1]"),
        ('"v"', '"w"'),
        ("[0.1]", "[0.2]"),
        ("median", "mean"),
        ("WIDTH * v", "WIDTH + v"),
        ("Groups(100)", "Groups(200)"),
        *[(str(constant), "99") for constant in (11, 12, 14, 15, 16, 17, 18, 19)],
    ],
)
def test_any_change_that_the_procedure_can_reach_is_noticed(load, old, new):
    assert fingerprint(load(old, new)) != fingerprint(load())
