import os
import signal

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import rootn


def test_a_cluster_that_loses_a_worker_gives_the_same_study(tmp_path):
    here, arrivals, killed = os.getpid(), tmp_path / "arrivals", tmp_path / "killed"
    fatal = np.random.default_rng([0, 150]).normal()

    class World:
        def __init__(self):
            self.design = np.ones(100_000)

        def __setstate__(self, state):
            vars(self).update(state)
            with arrivals.open("a") as log:
                print(os.getpid(), file=log)

        def __call__(self, rng):
            return rng.normal(size=5) * self.design[:5], 0.0

    def interval(x, rng):
        if x[0] == fatal and os.getpid() != here and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x.mean() + rng.normal(size=40)

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        spread = rootn.study(World(), interval, reps=400, workers=client, folder=tmp_path / "s")
        left = client.run(lambda dask_worker: list(dask_worker.plugins), on_error="ignore")
    assert killed.exists()
    assert spread.replicates().equals(rootn.study(World(), interval, reps=400).replicates())
    assert sorted(pd.read_parquet(tmp_path / "s")["replicate"]) == list(range(400))
    processes = arrivals.read_text().split()
    assert len(processes) == len(set(processes)) >= 2
    assert not any(name.startswith("rootn") for names in left.values() for name in names)
