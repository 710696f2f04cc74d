import socket
import sys
from pathlib import Path

import pytest

from spanfuse import InputError
from spanfuse.pipeline.cluster import ray_cluster

pytestmark = pytest.mark.slow

TUNE = (
    "spanfuse tune data/records.csv --conf conf experiment=study model=network beside=[] data.channels=[A,C] "
    "model.max_steps=8 tuning.trials=2 split.folds=2 tracking=none n_jobs=1"
)
# On the doomed node, the first job says where its code came from, and never ends.
STALL = """
import os, time
if "STALLED" in os.environ:
    os.symlink(__file__, os.environ["STALLED"])
    time.sleep(600)
"""
ALONE = """
import os, psutil
from spanfuse import InputError
from spanfuse.pipeline import cluster

home = os.environ.get("HOME")
with cluster.ray_cluster() as spread:
    assert list(spread(abs, range(0, -40, -1))) == list(range(40))
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = {one.laddr.ip for process in family for one in process.net_connections() if one.status == "LISTEN"}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}
    cluster.code_hash = lambda: "older"
    try:
        list(spread(abs, [1]))
    except InputError as error:
        print(error)
assert os.environ.get("HOME") == home
"""


@pytest.fixture(autouse=True)
def ray_installed(machine):
    machine.need("ray")


def test_two_nodes_give_the_local_results_though_one_is_killed(machine, study, tmp_path):
    with (study / "network.py").open("a") as code:
        code.write(STALL)
    machine.run(f"{TUNE} --out local", study, SPANFUSE_HOME=tmp_path / "local")

    # As docs/scale-out.md says: with these, Ray contacts no cloud's metadata service and no statistics server.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    private = {
        "HOME": tmp_path,
        "PYTHONUNBUFFERED": 1,
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
    }
    port, stalled = machine.port(), tmp_path / "stalled"
    start = (
        "ray start --block --disable-usage-stats --num-cpus 1 --object-store-memory 100000000 "
        "--resources '{\"TPU\": 0}' --min-worker-port 0 --max-worker-port 0 --dashboard-agent-listen-port 0"
    )
    address = f"127.0.0.1:{port}"
    with machine.serve(f"{start} --head --port {port} --include-dashboard false", port, **private) as head:
        machine.wait(head, lambda: "Ray runtime started" in head.log.read_text())
        with machine.start(f"{start} --address {address}", STALLED=stalled, **private) as doomed:
            machine.wait(doomed, lambda: "Ray runtime started" in doomed.log.read_text())
            places = {"RAY_ADDRESS": address, "SPANFUSE_HOME": tmp_path / "spread"}
            with machine.start(f"{TUNE} execution=ray --out spread", study, **places) as run:
                machine.wait(run, stalled.is_symlink)
                machine.kill(doomed)
                assert run.wait(300) == 0, run.log.read_text()

    assert study not in Path(stalled.readlink()).parents
    for name in ("predictions.csv", "metrics.json", "figures/trials.csv", "figures/training.csv"):
        assert (study / "spread" / name).read_text() == (study / "local" / name).read_text()
    print(run.log.read_text())


def test_a_cluster_started_here_stays_on_loopback_and_refuses_other_code(machine):
    printed = machine.run([sys.executable, "-c", ALONE])
    assert printed.startswith("the Ray worker on")
    assert printed.endswith("Install the same environment on every node.\n")


def test_a_cluster_that_is_down_is_reported_at_once(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(InputError, match="Connection refused"), ray_cluster():
            pass
