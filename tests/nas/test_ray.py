"""A real two-node Ray cluster on loopback, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gesturec_nas import search
from support.toy_search import error, problem

DRIVER = """
import json, time
import ray
from ray.cluster_utils import Cluster
from support.toy_search import error, problem
from gesturec_nas import Outcome, RayExecutor, TrialStore, search

def train(task):
    time.sleep(1)
    return Outcome(error(task), ray.get_runtime_context().get_node_id().encode())

def kill_the_worker_node(trial):
    if store.artifact(trial.number).decode() == worker.node_id and worker in cluster.worker_nodes:
        cluster.remove_node(worker, allow_graceful=False)

node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80 << 20}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
worker, store = cluster.add_node(**node), TrialStore()
try:
    with RayExecutor(cluster.address) as executor:
        trials = search(
            problem(), train, 8, store=store, executor=executor, in_flight=3,
            on_trial=kill_the_worker_node,
        )
    print(json.dumps({
        "address": cluster.address,
        "workers": executor.workers,
        "killed": not cluster.worker_nodes,
        "nodes": len({store.artifact(trial.number) for trial in trials}),
        "errors": [trial.error for trial in trials],
    }))
finally:
    cluster.shutdown()
"""


def test_a_search_on_two_nodes_survives_the_loss_of_one():
    # Not tmp_path: Ray's socket paths must be short.
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks cloud metadata services where it runs, reporting or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = os.environ | {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # binds to loopback on every system
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        done = subprocess.run(
            [sys.executable, "-c", DRIVER], env=environment, capture_output=True, timeout=400
        )
    assert done.returncode == 0, done.stderr.decode()
    result = json.loads(done.stdout.splitlines()[-1])
    assert result.pop("address").startswith("127.0.0.1:")
    errors = [trial.error for trial in search(problem(), error, 8, in_flight=3)]
    assert result == {"workers": 2, "killed": True, "nodes": 2, "errors": errors}
