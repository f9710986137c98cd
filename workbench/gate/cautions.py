"""Warnings about a gate that says less than it seems to."""

import polars as pl

from workbench.base.words import count, some
from workbench.gate.judge import Judgement
from workbench.gate.verdict import Gate

col = pl.col


def cautions(gate: Gate) -> list[str]:
    return [*_baseline_fails(gate), *_left_out(gate), *_small_groups(gate), *_unscored(gate)]


def _baseline_fails(gate: Gate) -> list[str]:
    measures = gate.measures
    if measures.table["baseline"].is_null().all():
        return []
    table = measures.table.with_columns(value="baseline", paired="baseline", n=col("baseline_n").fill_null(0))
    failing = Judgement(measures, table, gate.evidence.lines, gate.judgement.doubts).having("fail")
    if not failing:
        return []
    return [
        f"The baseline itself fails {some([row.title for row in failing], 3)}: what users have today would not ship."
    ]


def _left_out(gate: Gate) -> list[str]:
    if gate.baseline_cases is None:
        return []
    newer = int((gate.planned & ~gate.baseline_cases["present"]).sum())
    return (
        [f"Left out of comparisons, since the baseline has no recorded answer: {count(newer, 'case')}."]
        if newer
        else []
    )


def _small_groups(gate: Gate) -> list[str]:
    found = []
    small = gate.judgement.frame.filter(
        col("status").is_in(["pass", "fail"]), col("max_drop") > 0, col("n") * col("max_drop") < 1 - 1e-9
    )
    rows = [row for row in gate.judgement.described(small) if row.interval] if small.height else []
    for index in dict.fromkeys(row.index for row in rows):
        line, groups = gate.evidence.lines[index], [row.group for row in rows if row.index == index and row.group]
        where = f" for {some(groups, 5)}" if groups else ""
        found.append(
            f"So few cases stand behind {line.title}{where} that one is more than its allowed drop of {line.max_drop}."
        )
    return found


def _unscored(gate: Gate) -> list[str]:
    if not gate.unrun.any():
        return []
    rows = [row for row in gate.rows if row.metric.over == "scores" and row.group is None and not row.together]
    return [f"{row.title} covers only the {count(row.n, 'answered case')}." for row in rows]
