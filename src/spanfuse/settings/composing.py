"""Hydra's part: overrides and conf folders to one configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import ConfigCompositionException, HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from spanfuse.errors import InputError
from spanfuse.settings.schema import DataSettings, Settings

GROUPS = ("data", "model", "split", "tracking", "execution", "experiment")
# Hydra would refuse an accent in these, and read 007 as 7.
TEXTS = ("name", "baseline", "data.path", "tuning.study", "tracking.experiment")
TEXT_LISTS = ("data.channels", "data.exclude")
SAVED = "config.yaml"


@dataclass(frozen=True)
class Configuration:
    tree: DictConfig
    folder: Path | None  # the user's own conf

    @cached_property
    def plain(self) -> dict[str, Any]:
        try:
            return OmegaConf.to_container(self.tree, resolve=True, throw_on_missing=True)  # type: ignore[return-value]
        except OmegaConfBaseException as error:
            raise InputError(f"the setting {error.full_key} is not valid: {str(error).splitlines()[0]}") from error

    @cached_property
    def settings(self) -> Settings:
        try:
            return Settings.model_validate(self.plain)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
            if first["type"] == "extra_forbidden":
                raise InputError(f"there is no setting {key}.{_suggestion(key, _known())}") from error
            raise InputError(f"the setting {key}={first['input']} is not valid. {first['msg']}.") from error

    def changed(self, values: Mapping[str, Any]) -> Self:
        """With these values for dotted keys. Text stays text, even with ${ in it."""
        tree = deepcopy(self.tree)
        for key, value in values.items():
            literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
            try:
                OmegaConf.update(tree, key, literal, merge=False)
            except OmegaConfBaseException as error:
                raise InputError(f"there is no setting {key}.{_suggestion(key, _keys(self.plain))}") from error
        return type(self)(tree, self.folder)

    def as_yaml(self) -> str:
        """Unresolved, so that an override of a saved run still reaches every setting that refers to it."""
        return OmegaConf.to_yaml(self.tree)


def compose(overrides: Sequence[str] = (), folder: str | Path | None = None) -> Configuration:
    """`folder` is a user's own conf, whose options come before ours, or a run's folder, to run it again."""
    overrides = [_quoted(override) for override in overrides]
    folder = None if folder is None else Path(folder).resolve()
    if folder is not None and folder.name == SAVED:
        folder = folder.parent
    if folder is not None and not folder.is_dir():
        raise InputError(f"--conf {folder} is not a folder.")
    try:
        if folder is None:
            with hydra.initialize_config_module("spanfuse.conf", version_base="1.3"):
                return Configuration(hydra.compose("config", overrides), None)
        with hydra.initialize_config_dir(str(folder), version_base="1.3"):
            path = "hydra.searchpath=[pkg://spanfuse.conf]"
            return Configuration(hydra.compose(_primary(folder, overrides), [path, *overrides]), folder)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_explained(error, overrides, folder)) from error


def _primary(folder: Path, overrides: list[str]) -> str:
    """A saved run has no groups left to choose from, so it gets back those that are overridden."""
    saved = yaml.safe_load((folder / SAVED).read_bytes()) if (folder / SAVED).is_file() else None
    if not isinstance(saved, dict) or "defaults" in saved:
        return "config"
    chosen = [key for override in overrides if (key := override.partition("=")[0]) in GROUPS]
    kept = {key: value for key, value in saved.items() if key not in chosen or key == "data"}
    defaults = ["_self_", *({group: None} for group in GROUPS)]
    ConfigStore.instance().store("saved_run", {"defaults": defaults, **kept})
    return "saved_run"


def sweep(overrides: Sequence[str]) -> list[dict[str, str]]:
    """The jobs of a multirun, each as its own values of the settings that vary."""
    try:
        parsed = OverridesParser.create().parse_overrides([_quoted(override) for override in overrides])
        varied = {one.get_key_element(): list(one.sweep_string_iterator()) for one in parsed if one.is_sweep_override()}
    except HydraException as error:
        raise InputError(_explained(error, overrides, None)) from error
    return [dict(zip(varied, values, strict=True)) for values in product(*varied.values())]


def as_overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Python keywords as overrides: `window=100`, `data={"window": 100}` and `**{"data.window": 100}` are alike."""
    for name, value in values.items():
        key = f"data.{name}" if not prefix and name in DataSettings.model_fields else prefix + name
        if isinstance(value, Mapping) and key not in TEXT_LISTS:
            yield from as_overrides(value, f"{key}.")
        else:
            yield f"{key}={value if key in GROUPS else _written(value)}"


def _written(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_written, value)) + "]"
    if isinstance(value, str | Path):
        return "'" + re.sub(r"(\\*)('|$)", lambda end: end[1] * 2 + "\\'" * len(end[2]), str(value)) + "'"
    return "null" if value is None else str(value)


def _quoted(override: str) -> str:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f'"{override}" is not a setting of the form key=value. Put quotes round a path pattern.')
    if value == "null" or value[:1] in "'\"":
        return override
    if key in TEXTS:
        return f"{key}={_written(value)}"
    if key in TEXT_LISTS:
        word = r"""'[^']*'|"[^"]*"|([^\[\]{},:'"\s][^\[\]{},:]*+)(?!:)|[^\[\]{},:]+:"""
        return f"{key}={re.sub(word, lambda found: _written(found[1].strip()) if found[1] else found[0], value)}"
    return override


def _explained(error: Exception, overrides: Sequence[str], folder: Path | None) -> str:
    text = str(error).strip() or str(error.__cause__)
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        options = [option for option in error.options or [] if not option.startswith("_")]
        return f"there is no {'='.join(error.missing_cfg_file.rsplit('/', 1))}. Choose from {', '.join(options)}."
    if isinstance(error, ConfigCompositionException) and (found := re.match(r"Could not override '([^']+)'", text)):
        groups = [override for override in overrides if override.partition("=")[0] in GROUPS]
        known = [*_keys(compose(groups, folder).plain), "experiment"] if len(groups) < len(overrides) else []
        return f"there is no setting {found[1]}.{_suggestion(found[1], known)}"
    if text.startswith("Ambiguous value"):
        return f"{text.splitlines()[0]}. For a list, write key=[a,b]; to run each value, add -m."
    if override := getattr(error, "override", None):
        return f"the setting {override} cannot be read: {text.splitlines()[0]}."
    return f"the settings cannot be read: {' '.join(text.split())}"


def _known() -> list[str]:
    return list(_keys(compose().plain))


def _keys(tree: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in tree.items():
        yield f"{prefix}{name}"
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{name}.")


def _suggestion(key: str, known: Iterator[str] | list[str]) -> str:
    known = list(known)
    close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known, 1, 0.75)
    return f" Did you mean {close[0]}?" if close else " docs/settings.md lists the settings, and each model's own."
