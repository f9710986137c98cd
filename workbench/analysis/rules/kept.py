"""Keeps a suite's last measurement in `.workbench/`, for the command and the screen alike, until a file changes."""

from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.analysis.rules.effects import Facts
from workbench.analysis.rules.trials import Trials
from workbench.base.cache import NAME, cache_folder
from workbench.base.errors import InputError
from workbench.base.storage import write_atomic
from workbench.base.tracked_files import fingerprint
from workbench.base.version import __version__


class _Kept(msgspec.Struct):
    key: str
    facts: Facts


def load(trials: Trials) -> Facts | None:
    try:
        found = msgspec.json.decode(_path(trials).read_bytes(), type=_Kept)
    except (OSError, msgspec.DecodeError):
        return None
    return found.facts if found.key == _key(trials) else None


def save(trials: Trials, facts: Facts) -> None:
    """Nothing is kept in a read-only checkout, or for a suite with checks, whose own files are not in the key."""
    if trials.rule_set.suite.spec.check:
        return
    with suppress(OSError, InputError):
        cache_folder(trials.rule_set.suite.root)
        write_atomic(_path(trials), msgspec.json.encode(_Kept(_key(trials), facts)))


def _path(trials: Trials) -> Path:
    suite = trials.rule_set.suite
    return suite.root / NAME / "rules" / f"{fingerprint(suite.file)}.json"


def _key(trials: Trials) -> str:
    """All that a figure depends on. Today's answers are part of it, in case something that we do not watch changed."""
    rule_set = trials.rule_set
    run = rule_set.run
    rows = rule_set.cases["case"]
    system = run.answers["candidate"].identity.fingerprint
    # The screen has the whole suite and the command has it without its lines, which no figure depends on.
    spec = msgspec.structs.replace(rule_set.suite.spec, line=(), baseline=None)
    rules = [f"{rule.file}:{rule.span}" for rule in rule_set.rules]
    cases = run.plan.cases.values[rows].write_ndjson()
    outcomes = trials.base[rows].write_ndjson()
    return fingerprint(__version__, repr(spec), system, *rules, cases, outcomes)
