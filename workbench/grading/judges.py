"""`judge`: a model's verdict on an answer, which counts only once the judge has agreed with people."""

from typing import Protocol

import polars as pl
from msgspec import Struct

from workbench.base import limits
from workbench.base.errors import InputError, suggest
from workbench.base.storage import decode
from workbench.base.tracked_files import TrackedFiles, Watched
from workbench.base.words import column_key
from workbench.cases.load import inputs_for
from workbench.cases.wrapping import as_json, json_object
from workbench.grading.coded import input_json, trace_json
from workbench.grading.marking import Batch, SuiteCheck
from workbench.suite.base import listed
from workbench.suite.find import FOLDER, suite_files
from workbench.suite.load import parse_suite
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.source import Identity, Job


class Calibration(Struct, frozen=True):
    judge: Identity
    problem: str | None
    """Why it does not vouch for that judge."""
    optional: frozenset[str]
    """The columns that the judge was also tested without."""
    calls: int


class Calibrator(Watched, Protocol):
    """Runs calibration suites, which only `run/` can."""

    def calibrate(self, suite: Suite, job: Job) -> Calibration: ...

    def files(self) -> list[TrackedFiles]: ...

    def drop_stale(self) -> None: ...

    def close(self) -> None: ...


def judge_of(suite: Suite, number: int, tracked: TrackedFiles) -> tuple[System, Suite | None]:
    """A check's judge, and its calibration. The judge is that suite's own candidate, so the two cannot drift apart."""
    given = suite.spec.check[number].judge
    if not isinstance(given, str):
        assert given
        return given, None
    name = given if "/" in given else f"{FOLDER}/{given.removesuffix('.toml')}.toml"
    tracked.note(name)
    with suite.at("check", number, "judge"):
        if not (suite.root / name).is_file():
            raise InputError(
                f"There is no suite {given!r}.{suggest(given, (it.stem for it in suite_files(suite.root)))}"
            )
        other = parse_suite(decode(tracked.read(name, limits.SUITE_BYTES), name), suite.root / name, suite.root)
        spec = other.spec
        if any(check.judge for check in spec.check):
            raise InputError(f"{name} uses a judge in its own checks, so it cannot calibrate one.")
        if not spec.candidate.is_judge or not spec.label:
            raise InputError(f"{name} cannot calibrate a judge. It needs a `label`, and a candidate with a `rubric`.")
        if isinstance(spec.input, str) or "output" not in map(column_key, listed(spec.input)):
            raise InputError(
                f'{name} must list what its judge sees, `output` included: input = ["question", "output"].'
            )
    return spec.candidate, other


class Judge:
    def __init__(self, rule: SuiteCheck) -> None:
        self.rule = rule
        system, self.calibrating = judge_of(rule.suite, rule.number, rule.host.tracked(rule.suite.root))
        self.source = rule.host.source(rule, system, None, {})
        self.calibration: Calibration | None = None
        self.asked = False

    def __call__(self, batch: Batch) -> pl.DataFrame:
        """The judge is shown a case as it was shown those that it was tested on."""
        names = listed(self.calibrating.spec.input) if self.calibrating else ("input", "output")
        if self.calibrating is None and batch.rows["trace"].count():
            names += ("trace",)
        self.asked = True
        return batch.ask(self.source, json_object({name: self._field(name, batch) for name in names}))

    def _field(self, name: str, batch: Batch) -> pl.Expr:
        key, cases = column_key(name), batch.cases
        if key == "output":
            return as_json(pl.col("output"))
        if key == "trace":
            return trace_json()
        if key == "input" and (key not in cases.values or self.calibrating is None):
            return input_json(batch)
        if key.split(".")[0] in cases.values:
            alone = batch.of_cases(inputs_for(cases, cases.values, (name,))[0])
            return pl.lit(alone).str.replace(r'^\{"(?:[^"\\]|\\.)*":', "").str.strip_suffix("}")
        if self.calibration and key not in self.calibration.optional:
            raise self.rule.error(f"The judge was calibrated with a column {name!r}, which these cases lack.")
        return pl.lit('""')

    def doubt(self) -> str | None:
        """Why lines cannot rest on its verdicts."""
        role, tested = self.rule.role, self.calibration
        if self.calibrating is None or tested is None:
            return f'the {role} is not calibrated: test it in a suite of its own, and name that: judge = "SUITE"'
        name = self.calibrating.name
        if tested.problem:
            return f"the {role} is not calibrated: the suite {name} {tested.problem}"
        if self.calibrating.spec.sample and not self.rule.suite.spec.sample:
            return f"the {role} is not calibrated: the suite {name} is sample data"
        now = self.source.identity()
        if self.asked and now.model != tested.judge.model:
            was, ran = (each.model or "an unnamed model" for each in (tested.judge, now))
            return f"the {role} is not calibrated: the suite {name} tested {was}, and the server now runs {ran}"
        if any(tested.judge.files.get(file, digest) != digest for file, digest in now.files.items()):
            return f"the {role} is not calibrated: its files changed while the suite {name} ran"
        return None
