import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_data():
    folder = os.environ.get("SPANFUSE_SAMPLE_DATA")
    if not folder:
        pytest.skip("set SPANFUSE_SAMPLE_DATA to the folder of sample data")
    return Path(folder)
