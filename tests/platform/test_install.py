import ast
import json
import re
import shutil
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

COMPARE = "compare data=laboratory model=spectrum_lda data.channels=[A,C] n_jobs=1 --out run"
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation"]
COMES_WITH = {"omegaconf": "hydra-core"}


def test_the_dependencies_are_what_the_code_imports(root):
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    imported = set()
    for path in (root / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            imported |= {name.partition(".")[0] for name in names}
    owners = packages_distributions() | {module: [owner] for module, owner in COMES_WITH.items()}
    needed = {name: set(map(plain, owners[name])) for name in imported - {*sys.stdlib_module_names, "spanfuse", "ray"}}
    declared = set(map(plain, tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"]))
    assert not [name for name, offered in needed.items() if not offered & declared]
    assert not declared - set().union(*needed.values())


@pytest.fixture
def install(machine, tmp_path):
    """A new environment. It borrows the libraries of this one, but not its spanfuse, to save minutes of downloads."""
    folder, libraries = tmp_path / "env", Path(sysconfig.get_path("purelib"))
    venv.create(folder)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (tmp_path / "borrowed").mkdir()
    for library in libraries.iterdir():
        if "spanfuse" not in library.name:
            (tmp_path / "borrowed" / library.name).symlink_to(library)
    (site / "borrowed.pth").write_text(str(tmp_path / "borrowed"))
    (tmp_path / "empty").mkdir()

    def run(program, arguments):
        return machine.run([folder / "bin" / program, *arguments], tmp_path / "empty", PYTHONPATH="")

    def install(*what):
        run("python", ["-m", "pip", "install", *OFFLINE, *what])
        return lambda command: run("spanfuse", command.split())

    return install


@pytest.mark.slow
def test_a_wheel_holds_every_file_and_compares(machine, checkout, install, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source", symlinks=True)
    machine.run(["python", "-m", "pip", "wheel", *OFFLINE, "--no-deps", source], tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    files = machine.run("git ls-files src conf", checkout).split()
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("spanfuse/")}
    assert shipped == {"spanfuse/" + file.removeprefix("src/spanfuse/") for file in files}
    assert "Report: run/report.html" in install(wheel)(COMPARE)
    assert (tmp_path / "empty/.spanfuse/mlflow.db").is_file()


@pytest.mark.slow
def test_an_install_from_git_compares(checkout, install):
    assert "Report: run/report.html" in install(f"git+{checkout.as_uri()}")(f"{COMPARE} tracking=none")


@pytest.mark.slow
def test_an_editable_install_sees_edits_to_conf(checkout, install, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source", symlinks=True)
    spanfuse = install("--editable", source)
    with (source / "conf/data/laboratory.yaml").open("a") as settings:
        settings.write("channels: [B]\n")
    assert [channel["name"] for channel in json.loads(spanfuse("inspect data=laboratory --json"))["channels"]] == ["B"]
