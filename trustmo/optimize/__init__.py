"""Many-objective algorithms for pymoo, ways to choose from a front, and measures of a front."""

from typing import TYPE_CHECKING

from trustmo.core.lazy import lazy_names

if TYPE_CHECKING:
    from trustmo.optimize.algorithms.ibea import IBEA
    from trustmo.optimize.algorithms.moead_du import MOEADDU
    from trustmo.optimize.algorithms.spmode import SpMODE
    from trustmo.optimize.algorithms.sra import SRA
    from trustmo.optimize.algorithms.theta_dea import ThetaDEA
    from trustmo.optimize.algorithms.two_arch import TwoArch
    from trustmo.optimize.algorithms.two_arch2 import TwoArch2
    from trustmo.optimize.front import ParetoFront
    from trustmo.optimize.indicators import hypervolume, maximum_spread, pure_diversity
    from trustmo.optimize.preferences import physical_programming
    from trustmo.optimize.reduction import essential_objectives, ncie_matrix
    from trustmo.optimize.selection import diverse_subset, knee_points

__all__ = [
    "IBEA",
    "MOEADDU",
    "SRA",
    "ParetoFront",
    "SpMODE",
    "ThetaDEA",
    "TwoArch",
    "TwoArch2",
    "diverse_subset",
    "essential_objectives",
    "hypervolume",
    "knee_points",
    "maximum_spread",
    "ncie_matrix",
    "physical_programming",
    "pure_diversity",
]
__getattr__ = lazy_names(
    __name__,
    {
        "IBEA": "algorithms.ibea",
        "MOEADDU": "algorithms.moead_du",
        "ParetoFront": "front",
        "SRA": "algorithms.sra",
        "SpMODE": "algorithms.spmode",
        "ThetaDEA": "algorithms.theta_dea",
        "TwoArch": "algorithms.two_arch",
        "TwoArch2": "algorithms.two_arch2",
        "diverse_subset": "selection",
        "essential_objectives": "reduction",
        "hypervolume": "indicators",
        "knee_points": "selection",
        "maximum_spread": "indicators",
        "ncie_matrix": "reduction",
        "physical_programming": "preferences",
        "pure_diversity": "indicators",
    },
)


def __dir__() -> list[str]:
    return sorted(__all__)
