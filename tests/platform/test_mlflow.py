import json
import os
import re
import signal
import sqlite3
from contextlib import closing
from urllib.request import Request, urlopen

import pandas as pd
import psutil
import pytest

pytestmark = pytest.mark.slow

COMPARE = "spanfuse compare data=laboratory_field data.channels=[A,C,E] model=spectrum_lda split.folds=2 n_jobs=1"
# An estimator that waits for the test's word, so that the test can act in the middle of training.
PAUSED = """
import pathlib, time
from spanfuse.models.lda import Lda

class Paused(Lda):
    def fit(self, task):
        pathlib.Path("training").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.1)
        return super().fit(task)
"""


def query(folder, sql):
    with closing(sqlite3.connect(folder / ".spanfuse/mlflow.db")) as database:
        return [row[0] for row in database.execute(sql)]


@pytest.fixture(scope="module")
def printed(machine):
    return machine.run(f"{COMPARE} --out run")


@pytest.fixture
def paused(tmp_path):
    (tmp_path / "paused.py").write_text(PAUSED)
    return f"{COMPARE} model.learners.spectrum.classifier._target_=paused.Paused --out run"


def test_no_library_chatters(printed):
    assert printed.startswith("laboratory_field (simulated)")
    assert not re.search("mlflow|alembic|warning|INFO", printed, re.IGNORECASE)


def test_methods_are_selected_and_compared_in_a_browser(machine, printed):
    from playwright.sync_api import sync_playwright

    port, methods = machine.port(), ["single: A", "feature: all sources", "decision: product"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with machine.serve(f"spanfuse ui --port {port}", port) as ui, sync_playwright() as playwright:
        assert "is not free" in machine.run(f"spanfuse ui --port {port}", status=2)
        machine.wait(ui, lambda: "Ctrl-C" in ui.log.read_text())
        browser = playwright.chromium.launch(
            executable_path=machine.need("chromium"), args=[*offline, "--no-proxy-server"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(re.search(r"http://\S+", ui.log.read_text())[0])
        page.get_by_role("gridcell", name="(simulated): spectrum_lda").get_by_role("button").click()
        for method in methods:
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=method, exact=True))
            row.get_by_role("checkbox").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        names = page.get_by_role("row", name="Run Name:")
        for method in methods:
            names.get_by_role("cell", name=method).wait_for()
        plot = page.get_by_role("tabpanel", name="Parallel Coordinates Plot")
        for axis in ("level", "rule", "sources", "accuracy"):
            plot.locator(".axis-title", has_text=axis).wait_for()

        family = machine.family(ui)
        os.killpg(ui.pid, signal.SIGINT)
        assert ui.wait(60) == 0
    assert not psutil.wait_procs(family, 60)[1]


def test_the_logged_model_is_served(machine, printed):
    import spanfuse

    dataset, port = spanfuse.load(None, "data=laboratory_field"), machine.port()
    [model] = query(machine.folder, "SELECT model_id FROM logged_models")
    rows = [{name: dataset.sources[name].readings[row].tolist() for name in "ACE"} for row in range(4)]
    body = json.dumps({"dataframe_records": rows}).encode()
    command = f"mlflow models serve --model-uri models:/{model} --env-manager local --host 127.0.0.1 --port {port}"
    with machine.serve(command, port, MLFLOW_TRACKING_URI="sqlite:///.spanfuse/mlflow.db"):
        request = Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})
        served = pd.DataFrame(json.load(urlopen(request))["predictions"])
    expected = spanfuse.load_model(machine.folder / "run").predict(dataset).head(4)
    assert list(served["prediction"]) == list(expected["prediction"])
    assert list(served["p_intact"]) == pytest.approx(list(expected["p_intact"]), abs=1e-4)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_nothing_running_or_half_written(machine, tmp_path, paused, how, status):
    with machine.start(paused, tmp_path) as run:
        machine.wait(run, (tmp_path / "training").exists)
        family = machine.family(run)
        os.killpg(run.pid, how)
        (tmp_path / "go").touch()
        assert run.wait(60) == status
    assert not psutil.wait_procs(family, 120)[1]
    assert query(tmp_path, "SELECT status FROM runs") == []
    assert not list(tmp_path.glob("*run*"))


def test_a_server_that_goes_down_midway_costs_no_result_and_shows_no_password(machine, tmp_path, paused):
    port = machine.port()
    uri = f"http://ada:hunter2@127.0.0.1:{port}"
    command = f"mlflow server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///server.db"
    with (
        machine.serve(command, port) as server,
        machine.start(paused, tmp_path, MLFLOW_TRACKING_URI=uri) as run,
    ):
        machine.wait(run, (tmp_path / "training").exists)
        machine.kill(server)
        (tmp_path / "go").touch()
        assert run.wait(120) == 0
    assert "the results are complete, but MLflow at http://***@127.0.0.1" in run.log.read_text()
    assert {"report.html", "results.csv", "model", "config.yaml"} <= {path.name for path in tmp_path.glob("run/*")}
    written = [run.log, *filter(os.path.isfile, tmp_path.rglob("*"))]
    assert not [file for file in written if b"hunter2" in file.read_bytes()]

    (tmp_path / "training").unlink()
    refusal = machine.run(f"{paused} seed=1", tmp_path, status=2, MLFLOW_TRACKING_URI=uri)
    assert "Connection refused" in refusal
    assert not (tmp_path / "training").exists()
