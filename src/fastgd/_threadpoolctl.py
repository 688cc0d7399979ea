"""Lets threadpoolctl see and limit the pool, whichever of the two packages is imported first.

threadpoolctl has no entry points and is not a dependency, so the controller is registered when the program
imports it.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import _core


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # before version 3.2 it takes no third-party controllers
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "fastgd"
        filename_prefixes = ("_core.",)
        check_symbols = ("fastgd_get_num_threads",)

        def get_num_threads(self) -> int:
            return _core.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _core.set_num_threads(num_threads)

        def get_version(self) -> None:
            return None

    threadpoolctl.register(Controller)


class _RegisterOnImport:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "threadpoolctl" else None
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_register(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    _register(module)

            loader.exec_module = execute_and_register
        return spec


if "threadpoolctl" in sys.modules:
    _register(sys.modules["threadpoolctl"])
else:
    sys.meta_path.insert(0, _RegisterOnImport)
