from importlib import resources

import pytest
from hydra import compose, initialize_config_dir
from hydra.utils import get_method
from omegaconf import OmegaConf


def compose_settings(option, *overrides):
    with initialize_config_dir(str(resources.files("spanfuse.conf")), version_base=None):
        config = compose(overrides=[f"+data={option}", "+seed=0", *overrides])
    return OmegaConf.to_container(config.data.simulate, resolve=True)


def run_option(option, *overrides):
    settings = compose_settings(option, *(f"data.simulate.{override}" for override in overrides))
    return get_method(settings.pop("_target_"))(**settings)


@pytest.fixture(scope="session")
def settings_of():
    """The keyword arguments that an option of conf/data gives its simulator."""
    return compose_settings


@pytest.fixture(scope="session")
def simulate():
    """Run an option of conf/data, with overrides relative to data.simulate."""
    return run_option
