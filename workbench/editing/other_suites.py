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
    written = {write.name for write in files.writes}
    if not written:
        return
    for path in suite_files(root):
        with suppress(InputError):
            if path.samefile(files.suite.path):
                continue
            other = load_suite(path)
            names = [name for name, _ in case_files(other, TrackedFiles(root))]
            if written & {*names, *map(side_file, names)}:
                yield other


def cases_of(other: Suite, after: dict[str, bytes], cache: TableCache) -> Cases:
    """Its cases, with these bytes in place of what the files hold."""
    tracked = TrackedFiles(other.root)
    reading = other.spec.reading
    splits = dict(case_files(other, tracked))
    for name, split in list(splits.items()):
        if side_file(name) in after:
            splits[side_file(name)] = split
    parts = []
    for name, split in splits.items():
        if name in after:
            parts.append((cache.read(after[name], name, reading), split))
        else:
            parts.append((read_path(tracked, name, reading, cache), split))
    return checked_cases(other, parts)


def refuse_breaking(files: CaseFiles, changed: list[Suite]) -> None:
    """Raises if another suite loads now and would not after the change. `changed` are suites that it rewrites."""
    rewritten = {suite.path: suite for suite in changed}
    for other in suites_sharing_files(files):
        cache = files.cache if other.spec.reading == files.suite.spec.reading else TableCache()
        try:
            cases_of(rewritten.get(other.path, other), files.after, cache)
        except InputError as error:
            if _loads_now(other, cache):
                message = f"Nothing was written, since {other.file} reads the same cases and would stop working."
                raise InputError(f"{message} {error.message}") from None


def _loads_now(other: Suite, cache: TableCache) -> bool:
    try:
        cases_of(other, {}, cache)
    except InputError:
        return False
    return True
