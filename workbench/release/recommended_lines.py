"""The kinds of line that each type of system usually needs. The matrix lists those that a suite lacks."""

from collections.abc import Callable

from workbench.base.words import column_key
from workbench.gate.metrics import find_metric, metric_named
from workbench.suite.line import Line
from workbench.suite.model import Spec

_LineTest = Callable[[Line, Spec], bool]
_BASELINE = "no loss against the baseline"
_COSTLY = "the costly error"
_SLICES = "each slice (per = a column)"


def _about(*topics: str) -> _LineTest:
    return lambda line, _: metric_named(line.metric).topic in topics


def _sliced(line: Line, spec: Spec) -> bool:
    if line.where:
        return True
    label_columns = {"label", column_key(spec.label or "")}
    return any(column_key(name) not in label_columns for name in line.slices)


def _compares_with_baseline(line: Line, spec: Spec) -> bool:
    if metric_named(line.metric).compares:
        return True
    return any(bound in line.bounds for bound in ("max_drop", "max_rise", "max_rise_percent"))


def _on_calls(line: Line, spec: Spec) -> bool:
    return any(check.name == line.check and check.calls is not None for check in spec.check)


_LINE_TESTS: dict[str, _LineTest] = {
    "recall": _about("recall"),
    "precision": _about("precision"),
    _SLICES: _sliced,
    _BASELINE: _compares_with_baseline,
    "pass rate": _about("pass rate", "consistency"),
    _COSTLY: lambda line, _: bool(line.check or line.where),
    "pass^K over repeated attempts": _about("consistency"),
    "tool calls": _on_calls,
    "latency": _about("latency"),
    "agreement beyond chance": _about("agreement"),
}
RECOMMENDED = {
    "classifier": ("recall", "precision", _SLICES, _BASELINE),
    "generator": ("pass rate", _COSTLY, _BASELINE),
    "code assistant": ("pass rate", _COSTLY, _BASELINE),
    "agent": ("pass^K over repeated attempts", "tool calls", _BASELINE),
    "provider-controlled": ("pass rate", _COSTLY, "latency", _BASELINE),
    "judge": ("agreement beyond chance", "recall"),
}


def missing_lines(spec: Spec) -> list[str]:
    lines = [line for line in spec.line if not line.report and find_metric(line.metric)]
    missing = []
    for need in RECOMMENDED.get(spec.type or "", ()):
        meets_need = _LINE_TESTS[need]
        if not any(meets_need(line, spec) for line in lines):
            missing.append(need)
    return missing
