"""Gives each test new breakers, once `pytest_plugins` in `conftest.py` names this module."""

import pytest

from .testing import reset_all


@pytest.fixture(autouse=True)
def reset_breakers() -> None:
    """Keeps one test's failures from opening a circuit for the next."""
    reset_all()
