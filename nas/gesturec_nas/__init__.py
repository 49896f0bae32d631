"""Multi-objective search over conditional spaces, for costs that are known without training."""

from gesturec_nas.errors import Infeasible, SearchError
from gesturec_nas.executors import Executor, InlineExecutor, LocalExecutor, RayExecutor
from gesturec_nas.loop import search
from gesturec_nas.problem import Costs, Problem
from gesturec_nas.space import Choice, Config, Range, Space
from gesturec_nas.store import TrialStore
from gesturec_nas.trial import Outcome, Task, Trial, pareto_front

__all__ = [
    "Choice",
    "Config",
    "Costs",
    "Executor",
    "Infeasible",
    "InlineExecutor",
    "LocalExecutor",
    "Outcome",
    "Problem",
    "Range",
    "RayExecutor",
    "SearchError",
    "Space",
    "Task",
    "Trial",
    "TrialStore",
    "pareto_front",
    "search",
]
