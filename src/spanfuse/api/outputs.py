"""An output folder appears complete or not at all, and never replaces what spanfuse did not write."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape
from pathlib import Path

from spanfuse import report
from spanfuse.errors import InputError
from spanfuse.evaluation import Result
from spanfuse.report.spreadsheet import write_csv

RECEIPT = ".spanfuse-output.json"
LITTER = (RECEIPT, ".DS_Store", "Thumbs.db")
ABANDONED_S = 86_400  # a draft this old was left by a process that was killed


def check_replaceable(out: Path, kind: str) -> None:
    """`kind` keeps, say, a prediction from replacing the run that holds its model."""
    out = out.resolve()
    if any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"--out {out} is a file, or lies in one. Give a folder.")
    if out in (Path.cwd(), *Path.cwd().parents):
        raise InputError(f"--out {out} holds the current folder. Give a folder of its own.")
    if out.is_mount():
        raise InputError(f"--out {out} is a mount point, which cannot be replaced whole. Give a folder inside it.")
    if not os.access(parent := next(path for path in out.parents if path.exists()), os.W_OK):
        raise InputError(f"--out {out} cannot be written: {parent} is read-only. Give another folder.")
    try:
        receipt = json.loads((out / RECEIPT).read_bytes())
    except (OSError, ValueError):
        receipt = {"kind": kind, "files": []}
    own = set(receipt["files"])
    if foreign := next((name for name in _files(out) if name not in own), None):
        raise InputError(f"--out {out} holds {foreign}, which spanfuse did not write. Give a new or empty folder.")
    if receipt["kind"] != kind:
        raise InputError(f"--out {out} holds a {receipt['kind']}, which a {kind} would replace. Give another folder.")


@contextmanager
def publishing(out: Path, kind: str) -> Iterator[Path]:
    """Yields a draft folder, which takes the place of `out` if all goes well."""
    check_replaceable(out, kind)
    out = out.resolve()
    draft, old = (out.with_name(f".{out.name}.{uuid.uuid4().hex[:8]}.{role}") for role in ("draft", "old"))
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"--out {out} cannot be written: {error.strerror}.") from error
    try:
        yield draft
        (draft / RECEIPT).write_text(json.dumps({"kind": kind, "files": sorted(_files(draft))}, indent=0))
        check_replaceable(out, kind)
        if out.exists():
            out.rename(old)
        draft.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        drafts = out.parent.glob(f".{escape(out.name)}.????????.draft")
        for folder in (draft, old, *(path for path in drafts if path.stat().st_mtime < time.time() - ABANDONED_S)):
            shutil.rmtree(folder, ignore_errors=True)


def write_result(result: Result, folder: Path) -> None:
    write_csv(result.predictions, folder / "predictions.csv")
    text = json.dumps(result.metrics, indent=2, ensure_ascii=False, allow_nan=False)
    (folder / "metrics.json").write_text(text + "\n", encoding="utf-8")
    report.write(result, folder)


def _files(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if (path.is_symlink() or not path.is_dir()) and path.name not in LITTER:
            yield path.relative_to(folder).as_posix()
