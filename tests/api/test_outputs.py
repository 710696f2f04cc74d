import os
from pathlib import Path

import pytest

from spanfuse import InputError
from spanfuse.api.outputs import publishing

pytestmark = pytest.mark.usefixtures("study_folder")
OUT = Path("run [1]")


def publish(name, kind="comparison", out=OUT):
    with publishing(out, kind) as folder:
        (folder / name).write_text(name)


def contents():
    return {str(path): path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}


def test_a_run_replaces_its_own_earlier_output_whole():
    publish("old.csv")
    (OUT / ".DS_Store").touch()
    publish("new.csv")
    assert [path.name for path in Path().iterdir()] == [OUT.name]
    assert [path.name for path in OUT.glob("[!.]*")] == ["new.csv"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_changes_nothing(failure, earlier):
    if earlier:
        publish("old.csv")
    before = contents()
    with pytest.raises(failure), publishing(OUT, "comparison") as folder:
        (folder / "half.csv").touch()
        raise failure
    assert contents() == before


@pytest.mark.parametrize("foreign", ["notes.txt", "figures/mine.png", "results.csv"])
@pytest.mark.parametrize("earlier", [False, True])
def test_foreign_files_are_never_replaced(foreign, earlier):
    if earlier:
        publish("old.csv")
    (OUT / foreign).parent.mkdir(parents=True, exist_ok=True)
    (OUT / foreign).write_text("mine")
    before = contents()
    with pytest.raises(InputError, match=f"{foreign}, which spanfuse did not write"):
        publish("results.csv")
    assert contents() == before


def test_a_file_that_appears_during_the_run_is_kept():
    with pytest.raises(InputError, match="late"), publishing(OUT, "comparison"):
        OUT.mkdir()
        (OUT / "late").touch()
    assert sorted(contents()) == [str(OUT), str(OUT / "late")]


@pytest.mark.parametrize(
    ("out", "message"), [(OUT, "holds a comparison"), (OUT / "old.csv", "is a file"), (Path(), "current folder")]
)
def test_places_that_would_lose_something_are_refused(out, message):
    publish("old.csv")
    with pytest.raises(InputError, match=message):
        publish("predictions.csv", "prediction", out)


def test_an_old_draft_of_a_killed_run_is_cleared_but_not_a_running_one():
    old, running = (Path(f".{OUT}.{digit * 8}.draft") for digit in "01")
    old.mkdir(), running.mkdir()
    os.utime(old, (0, 0))
    publish("new.csv")
    assert running.exists() and not old.exists()
