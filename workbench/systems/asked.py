"""What all systems that are asked share: each distinct input is put to them once, readable cases first."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.systems.process import Spares
from workbench.systems.source import PRESENT, Held, Job, Request, Setup, Source

if TYPE_CHECKING:
    import polars as pl

SLOW_SECONDS = 10
_KEY = ":key"

Deliver = Callable[[int, "pl.DataFrame"], None]
"""Takes answers as they arrive: the index of the first input that they answer, and their rows."""


class Asked(Source):
    live = True

    def __init__(self, setup: Setup, spares: Spares) -> None:
        super().__init__(setup, spares)
        self.pace = 0.0
        """Seconds per call, as last seen."""
        self._memory: pl.DataFrame | None = None

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        """Ask about every input. A failure on one is a row from `shape.failure`, never an exception."""
        raise NotImplementedError

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        import polars as pl

        rows = pl.DataFrame({"input": request.cases.inputs, PRESENT: request.wanted, "veiled": request.veiled})
        # The hash never leaves this process, so its changing between Polars versions does no harm.
        key = pl.col("input").hash(seed=int(request.cases.structured))
        if request.attempts > 1:
            rows = rows.join(
                pl.select(attempt=pl.int_range(request.attempts, dtype=pl.UInt64)),
                how="cross",
                maintain_order="left_right",
            )
            key = key.xor(pl.col("attempt"))
        rows = rows.with_columns(pl.when(PRESENT).then(key).alias(_KEY))
        self._ask(rows.filter(PRESENT), request.cases.structured, job)
        if self._memory is None:
            return rows.select(PRESENT)
        return rows.select(PRESENT, _KEY).join(self._memory, on=_KEY, how="left", maintain_order="left").drop(_KEY)

    def _ask(self, questions: pl.DataFrame, structured: bool, job: Job) -> None:
        import polars as pl

        if self._memory is not None:
            questions = questions.filter(~pl.col(_KEY).is_in(self._memory[_KEY].implode()))
        if questions[_KEY].n_unique() < questions.height:
            questions = questions.sort("veiled", maintain_order=True).unique(_KEY, keep="first", maintain_order=True)
        total, paid = questions.height, self.setup.system.is_paid
        if total and not job.spend and (paid or self.pace * total > SLOW_SECONDS):
            raise Held(self.setup.role, total, paid)
        arrived: list[pl.DataFrame] = []
        done, started = 0, time.perf_counter()
        try:
            for veiled in (False, True):
                part = questions.filter(pl.col("veiled") == veiled)

                def deliver(first: int, rows: pl.DataFrame, keys: pl.Series = part[_KEY]) -> None:
                    nonlocal done
                    arrived.append(rows.hstack([keys.slice(first, rows.height)]))
                    done += rows.height
                    job.progress(self.setup.role, done, total)

                if part.height:
                    job.progress(self.setup.role, done, total)
                    self.call(part["input"], structured, veiled, deliver, job)
        finally:
            # A cancelled run keeps what it has learnt.
            if arrived:
                self._memory = pl.concat(
                    [*([] if self._memory is None else [self._memory]), *arrived], how="diagonal"
                ).rechunk()
            if done >= 10:
                self.pace = (time.perf_counter() - started) / done
