"""Says in plain words whether the holdout is large enough for each line."""

from workbench.base.words import count, one_line, some
from workbench.gate.metrics import metric_named
from workbench.run.holdout_size import HoldoutSize, LineSize, PartSize

_MOST_PARTS = 8


def size_title(size: HoldoutSize) -> str:
    return f"Is the {size.split} large enough?" if size.split == "holdout" else "Are there enough cases?"


def size_sentence(line: LineSize) -> str:
    return f"{one_line(line.line, 80)} {_sentence(line)}"


def size_footnote(size: HoldoutSize) -> str:
    meaning = "To detect a drop is to tell it from chance about four times in five."
    if size.swapped:
        return f"{meaning} This assumes that a change also flips {size.swapped:.1%} of cases each way, as yours does."
    return f"{meaning} A change that also fixes cases needs more of them."


def size_matters(size: HoldoutSize) -> bool:
    """A set of fixtures has only counts of failures, for which any size will do."""
    return not all(metric_named(line.metric).count for line in size.lines)


def lacks_cases(line: LineSize) -> bool:
    if not line.parts:
        return False
    return line.drop is None or any(part.more for part in line.parts)


def _sentence(line: LineSize) -> str:
    metric = metric_named(line.metric)
    if metric.count:
        return "counts cases, so it notices a single one."
    if not line.parts:
        return "is no share of the cases. Only the interval of its change, in the gate's report, says what it detects."
    move = "drop" if metric.higher_is_better else "rise"
    weakest = line.parts[0]
    averaged = line.metric == "macro_f1" and weakest.slice is None and line.drop != weakest.drop
    among = _cases(weakest, metric.negatives)
    if averaged:
        among = count(sum(part.cases for part in line.parts), "case")
    elif len(line.parts) > 1:
        among = f"its smallest part, {among}"
    if line.drop is None:
        found = f"can detect no {move} at all with {among}."
    else:
        found = f"can detect a {move} of {line.drop:.2g} or more with {among}."
    return f"{found} {_advice(line, metric.negatives)}".rstrip()


def _advice(line: LineSize, lacking: bool) -> str:
    if line.allowed is None:
        return ""
    if not line.allowed:
        return f"Its {line.bound} is 0, so it also fails on a change that is only chance, however many cases it has."
    short = [part for part in line.parts if part.more]
    if not short:
        return f"That is enough for its {line.bound} of {line.allowed:g}."
    wanted = [f"{part.more:,} {_kind(part, lacking) or 'of any label'}" for part in short[:_MOST_PARTS]]
    grouped = ", in new groups" if any(part.groups < part.cases for part in short) else ""
    listed = some(wanted, _MOST_PARTS, len(short))
    return f"To detect its {line.bound} of {line.allowed:g}, it needs more cases{grouped}: {listed}."


def _kind(part: PartSize, lacking: bool) -> str:
    words = []
    if part.label is not None:
        labelled = "not labelled" if lacking else "labelled"
        words.append(f"{labelled} {one_line(part.label, 40)}")
    if part.slice is not None:
        words.append(f"in {one_line(part.slice, 40)}")
    return " ".join(words)


def _cases(part: PartSize, lacking: bool) -> str:
    words = f"{count(part.cases, 'case')} {_kind(part, lacking)}".rstrip()
    if part.groups < part.cases:
        words += f", which count as {count(round(part.groups), 'group')}"
    return words
