"""Imports an operator into the test's process, as the same modules that the test imports and patches."""

import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from operator_app.core import admission, controller
from operator_app.core.admission import Admission
from operator_app.core.controller import Controller
from operator_app.testing.processes import RunningOperator

# What each operator's import has declared: its controllers, then its admissions. Python imports a module only once.
_imported: dict[tuple[str, ...], list[dict[str, Any]]] = {}


def import_declarations(operator: RunningOperator) -> tuple[dict[str, Controller], dict[str, Admission]]:
    file = operator.recipe.environment.get("OPERATOR_FILE")
    identity = (file,) if file else tuple(operator.modules)
    registries: list[dict[str, Any]] = [controller.declared, admission.declared]
    if identity not in _imported:
        # Other tests' operators may use the same names.
        others = [dict(one) for one in registries]
        for one in registries:
            one.clear()
        try:
            if file:
                _import_file(Path(file))
            for module in () if file else operator.modules:
                import_module(module)
            _imported[identity] = [dict(one) for one in registries]
        finally:
            for one, earlier in zip(registries, others, strict=True):
                one.update(earlier)
    controllers, admissions = (one | own for one, own in zip(registries, _imported[identity], strict=True))
    return (
        {name: controllers[name] for name in operator.controllers},
        {name: admissions[name] for name in operator.admissions},
    )


def _import_file(file: Path) -> None:
    paths = (vars(module).get("__file__") for module in [*sys.modules.values()] if hasattr(module, "__dict__"))
    if any(isinstance(path, str) and path.endswith(file.name) and Path(path).resolve() == file for path in paths):
        return
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    name = file.stem if file.stem not in sys.modules else f"operator_file_{len(_imported)}"
    loader = SourceFileLoader(name, str(file))
    spec = spec_from_loader(name, loader)
    assert spec
    loader.exec_module(sys.modules.setdefault(name, module_from_spec(spec)))
