"""`answers = "file"`, or `columns` alone: answers that were given earlier."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.tracked_files import fingerprint
from workbench.base.words import column_key, count
from workbench.cases.cells import number
from workbench.cases.ids import digests
from workbench.cases.load import load_cases
from workbench.cases.model import Cases, column_of
from workbench.cases.read import read_table
from workbench.cases.spelling import respelled, trimmed
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions
from workbench.systems.answers import Answers, Identity, ShippedScoring
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import PRESENT, Request
from workbench.systems.setup import Setup
from workbench.systems.source import Source
from workbench.systems.worker.answer_rows import DETAIL, ERROR, EXTRA, EXTRA_CHARACTERS, LATENCY, MOST_EXTRAS

ANSWERS_FORMAT = 1
"""The format number of the files that `workbench baseline` writes."""
OWN_COLUMNS = (
    *("id", "attempt", "input_hash", "label", "output", "trace", "score", "error"),
    *("latency", "tokens", "tokens_in", "tokens_out"),
    *("workbench_answers", "system", "threshold", "positive", "fallback"),
)
"""The columns that such a file reserves. Only its first row has the last five."""


def also_column(name: str) -> str:
    """The column in which such a file keeps an `also` field."""
    return f"also:{name}" if column_key(name) in OWN_COLUMNS else name


class RecordedSource(Source):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._table: Table | None = None
        self._threshold: float | None = None
        self._shipped: ShippedScoring | None = None
        self._content = ""

    @property
    def columns(self) -> dict[str, str]:
        if not self._table or "workbench_answers" not in self._table.frame:
            return super().columns
        spec = self.setup.suite.spec
        places = {name: also_column(name) for name in spec.also or ()}
        if spec.label:
            places[spec.label] = "label"
        frame = self._table.frame
        return {column_key(name): place for name, place in places.items() if column_key(place) in frame}

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self.remarks.warnings = []
        name = self.setup.system.answers
        if name is None:
            return self._from_case_files(request)
        return self._from_file(name, request)

    def _from_case_files(self, request: Request) -> pl.DataFrame:
        # A system from git takes its columns from that commit's case files.
        answered = load_cases(self.setup.suite, self.tracked) if self.setup.tree else request.cases
        rows = self._own_columns(answered, request.attempts)
        self._content = answered.fingerprint
        if answered is request.cases:
            return rows.with_columns(pl.lit(True).alias(PRESENT))
        rows = rows.with_columns(answered.ids.alias(":id"), pl.lit(0).alias(":attempt"))
        return self._aligned(rows, request)

    def _from_file(self, name: str, request: Request) -> pl.DataFrame:
        cases = request.cases
        root = self.setup.suite.root
        case_files = {(root / table.name).resolve() for table in cases.tables}
        is_case_file = (root / name).resolve() in case_files
        self._table = self._table or self._read(name, is_case_file)
        table = self._without_truth(self._table) if is_case_file else self._table
        rows = self._keyed(table, request.attempts).hstack(self._fields(table.frame))
        taken = {*rows.columns, *cases.values.columns}
        rows = rows.hstack(self._extras(table.frame, taken))
        found = self._aligned(rows, request)
        if not found[PRESENT].any():
            raise InputError("None of these answers belongs to a case: the ids, or the inputs, differ.", name)
        if "workbench_answers" not in table.frame:
            self._refuse_copied_truth(table, rows, cases)
        return found

    def _read(self, name: str, is_case_file: bool) -> Table:
        own = self.setup.suite.spec.reading
        # The suite's `columns` and `sheet` describe only the case files. No annotations are looked for in answers.
        options = own if is_case_file else ReadOptions(encoding=own.encoding, graded=())
        table = read_table(self.tracked.read(name), name, options)
        if "workbench_answers" in table.frame:
            head = table.frame.filter(pl.col("workbench_answers").is_not_null())
            if set(head["workbench_answers"]) != {str(ANSWERS_FORMAT)}:
                raise InputError("A newer workbench recorded these answers. Upgrade to read them.", name)
            first = head.row(0, named=True)
            self.remarks.version = first.get("system")
            self._threshold = number(first.get("threshold"))
            reading = ShippedScoring(first.get("positive"), first.get("fallback"))
            unscored = self._threshold is None and self.setup.system.threshold is None
            if self.setup.role == "baseline" and (reading != ShippedScoring() or unscored):
                self._shipped = reading
        return table

    def _mapped(self, frame: pl.DataFrame) -> list[pl.Series]:
        with self.setup.suite.at(self.setup.role, "columns"):
            return [column_of(frame, name).alias(column_key(name)) for name in set(self.columns.values())]

    def _fields(self, frame: pl.DataFrame) -> list[pl.Series]:
        found = {key: frame[key] for key in self.setup.fields if key in frame}
        for cells in self._mapped(frame):
            found[cells.name] = cells
        latency = column_key(self.columns.get("latency", "latency"))
        if latency in frame:
            found[LATENCY] = frame[latency]
        if "error" in frame and "error" not in found:
            failed = ~frame["error"].str.to_lowercase().is_in(["false", "0", "no", "none", "null"])
            words = pl.when(failed).then(pl.lit("was recorded with an error"))
            found[ERROR] = pl.select(words).to_series()
            found[DETAIL] = frame["error"]
        return [cells.alias(key) for key, cells in found.items()]

    def _extras(self, frame: pl.DataFrame, taken: set[str]) -> list[pl.Series]:
        """The file's other columns, such as the rule that fired. A column that the cases have too is left out."""
        taken |= {*OWN_COLUMNS, *map(column_key, self.columns.values())}
        names = [name for name in frame.columns if name not in taken][:MOST_EXTRAS]
        return [frame[name].str.head(EXTRA_CHARACTERS).alias(EXTRA + name) for name in names]

    @property
    def _truth(self) -> set[str]:
        return set(map(column_key, self.setup.suite.spec.graded))

    def _refuse_mapped_truth(self) -> None:
        copied = [name for name in self.columns.values() if column_key(name) in self._truth]
        if copied:
            message = f"{copied[0]!r} holds the right answers, so it cannot also be the {self.setup.role}'s."
            raise self.setup.error(message, "columns")

    def _without_truth(self, table: Table) -> Table:
        """In the suite's own cases, the graded columns are the right answers, and never a system's."""
        if self._truth and not self.columns.keys() - {"id", "attempt"}:
            raise self.setup.error(
                f"{table.name} holds this suite's cases, so its labels would be graded against themselves. "
                'Name a file of answers, or the column that has them: columns = {label = "…"}.'
            )
        self._refuse_mapped_truth()
        return structs.replace(table, frame=table.frame.drop(self._truth, strict=False))

    def _own_columns(self, cases: Cases, attempts: int) -> pl.DataFrame:
        suite = self.setup.suite
        role = self.setup.role
        if attempts > 1:
            raise suite.error("The cases file holds one answer a case, so `attempts` must be 1.", "attempts")
        self._refuse_mapped_truth()
        unmapped = [name for name in suite.spec.also or () if column_key(name) not in self.columns]
        if unmapped:
            raise suite.error(f"`columns` does not say where the {role}'s {unmapped[0]!r} is.", role, "columns")
        return pl.DataFrame(self._mapped(cases.values))

    def _keyed(self, table: Table, attempts: int) -> pl.DataFrame:
        """Each row's id, and which of that case's attempts it is."""
        frame = table.frame
        mapped = {} if "workbench_answers" in frame else self.columns
        id_key = column_key(mapped.get("id", "id"))
        attempt_key = column_key(mapped.get("attempt", "attempt"))
        if id_key not in frame:
            cause = 'has no `id` column. Name it with columns = {id = "…"}' if frame.height else "holds no answers"
            raise InputError(f"Answers are joined on id, never by order, and this file {cause}.", table.name)
        attempt = trimmed(pl.col(attempt_key)) if attempt_key in frame else pl.lit(None, pl.String)
        keys = frame.select(
            id=trimmed(pl.col(id_key)), attempt=attempt, hash=frame.get_column("input_hash", default=None)
        )
        nth = pl.lit(0)
        repeated = pl.lit(False)
        if keys["id"].n_unique() < keys.height:
            nth = pl.int_range(pl.len()).over("id")
            repeated = ~pl.struct("id", "attempt").is_first_distinct()
        keys = keys.with_columns(nth=nth.cast(pl.Int32))
        faults = {
            "This answer has no id.": keys["id"].is_null(),
            "This case is answered twice.": keys.select(repeated).to_series(),
            f"This case has more answers than the suite's `attempts = {attempts}`.": keys["nth"] >= attempts,
        }
        for message, rows in faults.items():
            if rows.any():
                raise InputError(message, table.name, table.line_of(rows.arg_true()[0]))
        return keys.select(
            pl.col("id").alias(":id"),
            pl.col("nth").alias(":attempt"),
            pl.col("hash").cast(pl.String).alias(":hash"),
        )

    def _aligned(self, rows: pl.DataFrame, request: Request) -> pl.DataFrame:
        """One row for each attempt at each case. An answer is dropped if its case's input has changed."""
        cases = request.cases
        plan = pl.DataFrame({":id": cases.ids})
        is_hashed = ":hash" in rows and rows[":hash"].count() > 0 and not cases.inputs.has_nulls()
        if is_hashed:
            plan = plan.with_columns(digests(cases.inputs).alias(":current_hash"))
        attempts = pl.select(pl.int_range(request.attempts, dtype=pl.Int32).alias(":attempt"))
        plan = plan.join(attempts, how="cross", maintain_order="left_right")
        rows = rows.with_columns(pl.lit(True).alias(PRESENT))
        found = plan.join(rows, on=[":id", ":attempt"], how="left", maintain_order="left")
        present = found[PRESENT].fill_null(False)
        if is_hashed:
            present &= ~self._lapsed(found, request.attempts)
        found = found.drop(":id", ":attempt", ":hash", ":current_hash", PRESENT, strict=False)
        blanked_if_absent = pl.when(present).then(pl.all()).name.keep()
        return found.select(blanked_if_absent, present.alias(PRESENT))

    def _lapsed(self, found: pl.DataFrame, attempts: int) -> pl.Series:
        """The answers that were given to another input than the case has now. It warns of them."""
        lapsed = (found[":hash"] != found[":current_hash"]).fill_null(False)
        if lapsed.any():
            changed = count(int(lapsed.sum()) // attempts, "case")
            warning = f"The {self.setup.role}'s answers to {changed} are not used: the input has changed."
            self.remarks.warnings.append(warning)
        return lapsed

    def _refuse_copied_truth(self, table: Table, rows: pl.DataFrame, cases: Cases) -> None:
        """An export often has the right answer in the label's column, and the prediction in another column."""
        spec = self.setup.suite.spec
        graded = {"label": spec.label} | {column_key(name): name for name in spec.also or ()}
        taken = {"id", "attempt", "split", "must_pass", "label"}
        taken.update(map(column_key, self.columns.values()))
        taken.update(column_key(name) for name in graded.values() if name)
        others = [key for key in table.frame.columns if key not in taken and key not in cases.values]
        for field, name in graded.items():
            if name is None or field in self.columns or column_key(name) in self.columns:
                continue
            read = [key for key in dict.fromkeys((field, column_key(name))) if key in rows]
            if not read or (len(read) == 1 and not others):
                continue
            truth = respelled(cases.column(name), cases.match_case)
            known = truth.drop_nulls().unique()
            spelled = {key: respelled(table.frame[key], cases.match_case, known) for key in (*read, *others)}
            used = spelled[read[0]]
            with_labels = [key for key in others if spelled[key].is_in(known.implode()).any()]
            rivals = [*read[1:], *with_labels]
            rivals = [key for key in rivals if not spelled[key].equals(used)]
            if not rivals:
                continue
            right = rows[":id"].replace_strict(cases.ids, truth, default=None)
            if len(read) > 1 or (used == right).all():
                remedy = f'Say which: columns = {{{field} = "…"}}.'
                raise InputError(f"Either {read[0]!r} or {rivals[0]!r} could be the answer. {remedy}", table.name)

    def report(self, frame: pl.DataFrame, request: Request, candidate: Source | None) -> Answers:
        return structs.replace(super().report(frame, request, candidate), shipped=self._shipped)

    def identity(self) -> Identity:
        found = super().identity()
        system = self.setup.system
        name = system.name or self.remarks.version or system.answers
        if not name:
            name = "column " + ", ".join(system.columns.values())
        threshold = found.threshold
        if system.threshold is None and self._threshold is not None:
            threshold = self._threshold
        mark = fingerprint(found.fingerprint, self._content)
        return structs.replace(found, name=name, threshold=threshold, fingerprint=mark)
