"""Importing a library at first use, so that a broken one disables only what needs it."""

import sys
from importlib import import_module
from typing import Any

import torch

from .errors import StyleError


class LazyModule:
    def __init__(self, module: str, package: str) -> None:
        self._module, self._package = module, package

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__version__":  # `inspect` and `copy` probe for these
            raise AttributeError(name)
        try:
            with torch.device("cpu"):  # the first use may be to build a model on the meta device
                module = import_module(self._module)
        except Exception as error:  # a missing DLL is an OSError, and a version clash may be any
            python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
            raise StyleError(
                f"{self._module} cannot be imported ({error}). To repair it, run: "
                f"{python} -m pip install --force-reinstall --no-deps {self._package} "
                f"and then: {python} -m pip install {self._package}"
            ) from error
        return getattr(module, name)


def lazy_import(module: str, package: str) -> Any:
    """Return a proxy that imports `module` when it is first used. `package` is its name for pip."""
    return LazyModule(module, package)
