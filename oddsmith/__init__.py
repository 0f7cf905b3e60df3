"""Oddsmith from Python.

`Client` calls a running service, `load` opens an exported model, and `Classifier` trains one as a scikit-learn
estimator. The last two need no service.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from oddsmith.errors import OddsmithError, OddsmithWarning

if TYPE_CHECKING:
    from oddsmith.client import Client
    from oddsmith.estimator import Classifier
    from oddsmith.model import Model, load

__all__ = ["Classifier", "Client", "Model", "OddsmithError", "OddsmithWarning", "load"]

# Each is imported when first used, so that a client never waits for scikit-learn.
_MODULES = {"Classifier": "estimator", "Client": "client", "Model": "model", "load": "model"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'oddsmith' has no attribute {name!r}")
    return getattr(import_module(f"oddsmith.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
