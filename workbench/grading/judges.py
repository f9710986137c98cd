"""The `judge` check: a model's verdict on an answer. It counts only if the judge agreed with people's verdicts."""

import polars as pl
from msgspec import Struct

from workbench.base import limits
from workbench.base.errors import InputError, suggest
from workbench.base.storage import decode
from workbench.base.words import column_key
from workbench.cases.json_columns import json_object
from workbench.cases.load import inputs_for
from workbench.grading.check_interface import Batch, CheckSetup
from workbench.grading.code_checks import OUTPUT_JSON, input_json, trace_json
from workbench.grading.judge_usage import JudgeUsage, usage_of
from workbench.suite.base import listed
from workbench.suite.find import FOLDER, suite_files
from workbench.suite.load import parse_suite
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.answers import Identity


class Calibration(Struct, frozen=True):
    """The result of testing a judge against people's verdicts, in a suite of its own."""

    judge: Identity
    problem: str | None
    """Why the test does not show that the judge can be trusted."""
    optional: frozenset[str]
    """The columns that the judge was also tested without."""
    calls: int
    usage: JudgeUsage


def _judge_and_suite(setup: CheckSetup) -> tuple[System, Suite | None]:
    """A check's judge, and the suite that calibrates it. The judge is that suite's candidate, so they always match."""
    suite = setup.suite
    tracked = setup.tracked
    given = setup.check.judge
    if not isinstance(given, str):
        assert given
        return given, None
    name = given if "/" in given else f"{FOLDER}/{given.removesuffix('.toml')}.toml"
    tracked.note(name)
    with suite.at("check", setup.number, "judge"):
        if not (suite.root / name).is_file():
            names = [path.stem for path in suite_files(suite.root)]
            raise InputError(f"There is no suite {given!r}.{suggest(given, names)}")
        text = decode(tracked.read(name, limits.SUITE_BYTES), name)
        other = parse_suite(text, suite.root / name, suite.root)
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
    def __init__(self, setup: CheckSetup) -> None:
        self.setup = setup
        system, self.calibration_suite = _judge_and_suite(setup)
        self.source = setup.start(system, None, {})
        self.calibration: Calibration | None = None
        self.asked = False
        self.usage = JudgeUsage(setup.role, 0)
        """What its latest verdicts used."""

    def __call__(self, batch: Batch) -> pl.DataFrame:
        """Shows the judge the same columns that it saw in its calibration."""
        names = listed(self.calibration_suite.spec.input) if self.calibration_suite else ("input", "output")
        if self.calibration_suite is None and batch.rows["trace"].count():
            names += ("trace",)
        self.asked = True
        fields = {name: self._field(name, batch) for name in names}
        tasks = batch.rows.select(json_object(fields)).to_series()
        replies = batch.replies(self.source, tasks)
        # The same task is asked only once. The suite that calibrates the judge may be the one that lists its price.
        calls = replies.filter(tasks.is_first_distinct())
        prices = list(self.setup.suite.spec.price)
        if self.calibration_suite:
            prices = [*self.calibration_suite.spec.price, *prices]
        self.usage = usage_of(self.setup.role, calls, self.source.identity(), prices)
        return batch.verdicts(replies)

    def _field(self, name: str, batch: Batch) -> pl.Expr:
        key = column_key(name)
        cases = batch.cases
        if key == "output":
            return OUTPUT_JSON
        if key == "trace":
            return trace_json()
        if key == "input" and (key not in cases.values or self.calibration_suite is None):
            return input_json(batch)
        if key.split(".")[0] in cases.values:
            # This gives `{name: value}` with the value in its own type, and the regex removes the wrapping.
            alone = batch.of_cases(inputs_for(cases, cases.values, (name,))[0])
            return pl.lit(alone).str.replace(r'^\{"(?:[^"\\]|\\.)*":', "").str.strip_suffix("}")
        if self.calibration and key not in self.calibration.optional:
            raise self.setup.error(f"The judge was calibrated with a column {name!r}, which these cases lack.")
        return pl.lit('""')

    def doubt(self) -> str | None:
        """Why no line may rely on this judge's verdicts, if that is so."""
        suite = self.calibration_suite
        tested = self.calibration
        now = self.source.identity()
        if suite is None or tested is None:
            reason = 'test it in a suite of its own, and name that: judge = "SUITE"'
        elif tested.problem:
            reason = f"the suite {suite.name} {tested.problem}"
        elif suite.spec.sample and not self.setup.suite.spec.sample:
            reason = f"the suite {suite.name} is sample data"
        elif self.asked and now.model != tested.judge.model:
            was, ran = (each.model or "an unnamed model" for each in (tested.judge, now))
            reason = f"the suite {suite.name} tested {was}, and the server now runs {ran}"
        elif any(tested.judge.files.get(file, digest) != digest for file, digest in now.files.items()):
            reason = f"its files changed while the suite {suite.name} ran"
        else:
            return None
        return f"the {self.setup.role} is not calibrated: {reason}"
