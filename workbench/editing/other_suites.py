"""The project's other suites on the same case files. A change to the cases must leave them working."""

from collections.abc import Iterator
from contextlib import suppress

from workbench.base.errors import InputError
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.load import case_files, side_file
from workbench.cases.model import Cases
from workbench.cases.read import TableCache, read_path
from workbench.editing.files import CaseFiles, checked_cases
from workbench.suite.find import suite_files
from workbench.suite.load import load_suite
from workbench.suite.model import Suite


def suites_sharing_files(files: CaseFiles) -> Iterator[Suite]:
    """The other suites that read a file which this change writes. One that does not load is passed over."""
    root = files.suite.root
    if not (written := {write.name for write in files.writes}):
        return
    for path in suite_files(root):
        with suppress(InputError):
            if not path.samefile(files.suite.path):
                other = load_suite(path)
                names = [name for name, _ in case_files(other, TrackedFiles(root))]
                if written & {*names, *map(side_file, names)}:
                    yield other


def cases_of(other: Suite, after: dict[str, bytes], cache: TableCache) -> Cases:
    """Its cases, with these bytes in place of what the files hold."""
    tracked, reading = TrackedFiles(other.root), other.spec.reading
    splits = dict(case_files(other, tracked))
    splits |= {side_file(name): split for name, split in splits.items() if side_file(name) in after}
    parts = [
        (cache.read(after[name], name, reading) if name in after else read_path(tracked, name, reading, cache), split)
        for name, split in splits.items()
    ]
    return checked_cases(other, parts)


def refuse_breaking(files: CaseFiles, changed: list[Suite]) -> None:
    """Raises if another suite loads now and would not after the change. `changed` are suites that it rewrites."""
    rewritten = {suite.path: suite for suite in changed}
    for other in suites_sharing_files(files):
        cache = files.cache if other.spec.reading == files.suite.spec.reading else TableCache()
        try:
            cases_of(rewritten.get(other.path, other), files.after, cache)
        except InputError as error:
            try:
                cases_of(other, {}, cache)
            except InputError:
                continue
            raise InputError(
                f"Nothing was written, since {other.file} reads the same cases and would stop working. {error.message}"
            ) from None
