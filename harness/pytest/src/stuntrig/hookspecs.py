"""The hook through which a stand-in for a library gets in before that library is imported."""

from collections.abc import Mapping

import pytest


@pytest.hookspec
def pytest_stuntrig_install(config: pytest.Config, modes: Mapping[str, str]) -> str | None:
    """Called under `--stuntrig`, before any conftest or test module is imported.

    `modes[name]` is `fake` or `hardware`, for any backend's name. Undo the work with
    `config.add_cleanup`. The result is a line for the header, naming the side in use.
    """
