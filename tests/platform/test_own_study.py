import json
import re

import pandas as pd
import pytest

import spanfuse
from spanfuse.api.starter import create_study


def test_a_new_study_has_example_data_that_says_it_is_simulated(tmp_path):
    create_study(tmp_path / "new")
    dataset = spanfuse.load(tmp_path / "new/data/records.csv")
    assert dataset.simulated
    assert (list(dataset.sources), dataset.classes) == (["A", "C", "E"], ["bar 03", "bar 20", "intact"])
    assert dataset.sources["A"].rates_hz[0] == pytest.approx(100)


@pytest.mark.parametrize(("target", "cause"), [(".", r"already holds README\.md"), ("README.md", "cannot be written")])
def test_nothing_is_overwritten(tmp_path, target, cause):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(spanfuse.InputError, match=cause):
        create_study(tmp_path / target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.fixture(scope="module")
def printed(machine, study):
    """What each command of the study's README printed."""
    blocks = re.findall(r"```sh\n(.*?)```", (study / "README.md").read_text(), re.DOTALL)
    commands = [line.partition(" #")[0].strip() for block in blocks for line in block.splitlines()]
    return {command: machine.run(["sh", "-c", command], study) for command in commands}


@pytest.mark.slow
def test_the_users_models_are_compared_and_tuned(study, printed):
    assert "forest" in set(pd.read_csv(study / "results/compare/results.csv")["model"])
    tuned = pd.read_csv(study / "results/tune/results.csv").query("model == 'network'")
    assert {"single: A", "single: C", "single: E", "data: all sources"} <= set(tuned["method"])
    assert pd.read_csv(study / "results/tune/figures/trials.csv")["model.learning_rate"].nunique() == 4
    assert json.loads((study / "results/tune/metrics.json").read_text())["accuracy"] > 0.6


@pytest.mark.slow
def test_an_experiment_changes_the_setting_and_leaves_the_data_alone(study, printed):
    [experiment] = [text for command, text in printed.items() if command.startswith("dvc exp run")]
    assert re.findall(r"Running stage '(\w+)'", experiment) == ["compare"]
    assert json.loads((study / "results/compare/model/model.json").read_text())["window"] == 200


@pytest.mark.slow
def test_the_users_code_is_imported_only_when_trusted(machine, study, printed):
    with (study / "network.py").open("a") as code:
        code.write("open('imported', 'w')\n")
    command = "spanfuse predict results/tune/model data/hits/1.csv --out runs/new"
    assert "--trust-code" in machine.run(command, study, status=2)
    assert not (study / "imported").exists()
    machine.run(f"{command} --trust-code", study)
    assert (study / "imported").exists()
    assert list(pd.read_csv(study / "runs/new/predictions.csv")["prediction"]) == ["intact"]
