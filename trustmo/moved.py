"""Keeps the import paths of earlier releases working, for programs and for pickles."""

import pkgutil
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each module that is gone, with the present home of each name that it offered.
MOVED = {
    "trustmo.api": {},
    "trustmo.api.changes": {"AuditChanges": "auditing.changes:AuditChanges"},
    "trustmo.api.result": {
        "Audit": "auditing.result:Audit",
        "ExplainerComparison": "auditing.result:ExplainerComparison",
    },
    "trustmo.api.verdict": {"PolicyResult": "auditing.verdict:PolicyResult"},
    "trustmo.core.adapters": {},
    "trustmo.core.adapters.boosters": {
        "LightGbmBooster": "models.adapters.lightgbm_model:LightGbmBooster",
        "XgboostBooster": "models.adapters.xgboost_model:XgboostBooster",
    },
    "trustmo.core.adapters.onnx_file": {"OnnxModel": "models.adapters:OnnxModel"},
    "trustmo.core.adapters.torch_module": {"TorchModel": "models.adapters:TorchModel"},
    "trustmo.core.model": {"Caller": "models.model:Caller", "Model": "models.model:Model"},
    "trustmo.core.work": {"workers": "parallel.workers:workers"},
    "trustmo.explain.setting": {"Setting": "explain.context:ExplanationContext"},
    "trustmo.results.audit": {
        "AuditRecord": "sections.registry:AuditRecord",
        "Provenance": "results.provenance:Provenance",
    },
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for name, home in MOVED[module.__name__].items():
            setattr(module, name, pkgutil.resolve_name(f"trustmo.{home}"))


def install() -> None:
    sys.meta_path.append(_MovedModules())
