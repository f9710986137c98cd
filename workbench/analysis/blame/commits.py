"""Finds the commit that made each edit. `git blame` cannot, since it gives a whole line to its latest commit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import polars as pl

from workbench.analysis.blame.edits import parts_between
from workbench.analysis.blame.parts import EditPart
from workbench.analysis.blame.since import EarlierVersion
from workbench.analysis.syntax.nodes import Unparsed
from workbench.analysis.syntax.parse import decoded, parse
from workbench.analysis.variants import Variants
from workbench.base import repo
from workbench.base.words import one_line
from workbench.result.blame import BlamedCommit
from workbench.systems.job import Job

_MOST_COMMITS = 100
"""How many commits of each file are searched. An older edit is shown without a commit."""


def commits_of(
    parts: list[EditPart], since: EarlierVersion, variants: Variants, labels: Sequence[str], job: Job
) -> dict[EditPart, BlamedCommit]:
    """Walks back through each file's commits. An edit belongs to the last commit on that walk that still has it."""
    found: dict[EditPart, BlamedCommit] = {}
    root = variants.suite.root
    if not repo.top_of(root):
        return found
    for file in dict.fromkeys(part.file for part in parts):
        own_parts = [part for part in parts if part.file == file]
        history = _FileHistory(file, own_parts, since, variants.files.get(file), labels)
        for age, commit in enumerate(_commits(file, since, variants)):
            job.check()
            present = history.go_back_to(repo.blob(root, commit.id, file))
            if not present:
                break
            for part in present:
                found[part] = commit
                if age == _MOST_COMMITS:
                    del found[part]
    return found


def _commits(file: str, since: EarlierVersion, variants: Variants) -> Iterator[BlamedCommit]:
    span = f"{since.commit}..HEAD" if since.commit else "HEAD"
    arguments = "--literal-pathspecs", "log", f"-{_MOST_COMMITS + 1}", "--format=%H %s", span, "--", file
    log = repo.git(variants.suite.root, *arguments)
    lines = [line.partition(" ") for line in log.split("\n")] if log else []
    # A commit's subject may quote a holdout case.
    subjects = pl.Series([subject for _, _, subject in lines], dtype=pl.String)
    subjects = variants.original.holdout.redacted(subjects)
    for (id, _, _), subject in zip(lines, subjects, strict=True):
        yield BlamedCommit(id, one_line(subject, 200))


class _FileHistory:
    """Says which of a file's edits each earlier version has.

    Comparing a version's syntax tree is sure, and slow for a large file. It is not needed where a commit left an
    edit's text alone, or brought in the only copy of that text.
    """

    def __init__(
        self, file: str, parts: list[EditPart], since: EarlierVersion, now: bytes | None, labels: Sequence[str]
    ) -> None:
        self.file = file
        self.oldest = since.files[file]
        self.labels = labels
        self.present = _numbered(parts)
        self.data = now
        self.oldest_text = decoded(self.oldest or b"")
        self.newest_text = decoded(now or b"")

    def go_back_to(self, data: bytes | None) -> list[EditPart]:
        """The edits that this version has, and all the versions since."""
        if data == self.data:
            return list(self.present.values())
        older = decoded(data or b"")
        changed_lines = _changed_lines(older, decoded(self.data or b""))
        self.data = data

        needs_comparing = False
        for key, part in list(self.present.items()):
            text = self._own_text(part)
            if text is None:
                needs_comparing |= _may_be_in(part, changed_lines)
            elif text not in older:
                del self.present[key]
            else:
                needs_comparing |= text in changed_lines
        if needs_comparing:
            versions = {} if data is None else {self.file: data}
            then = _numbered(parts_between({self.file: self.oldest}, versions, self.labels))
            strings = _strings_in(self.file, older)
            self.present = {
                key: part for key, part in self.present.items() if key in then or self._is_made(part, strings)
            }
        return list(self.present.values())

    def _is_made(self, part: EditPart, strings: Counter[str]) -> bool:
        """Whether a version with these strings has gained or lost the part's phrase as the newest has.

        Later changes around a phrase can make its edit look different, but they do not change this.
        """
        if part.wording.kind not in ("added", "removed") or not strings:
            return False
        phrase = part.wording.added or part.wording.removed
        if len(part.needles) == 1:
            phrase = part.needles[0].text
        return strings[phrase] == self._newest_strings[phrase] != self._oldest_strings[phrase]

    @cached_property
    def _oldest_strings(self) -> Counter[str]:
        return _strings_in(self.file, self.oldest_text)

    @cached_property
    def _newest_strings(self) -> Counter[str]:
        return _strings_in(self.file, self.newest_text)

    def _own_text(self, part: EditPart) -> str | None:
        """The text of an added rule, if the oldest version has no copy of it and the newest has one."""
        if part.wording.kind != "added" or len(part.needles) != 1:
            return None
        text = part.needles[0].text
        return text if self.newest_text.count(text) == 1 and text not in self.oldest_text else None


def _strings_in(file: str, text: str) -> Counter[str]:
    try:
        return Counter(node.value for node in parse(file, text).root.walk() if node.kind == "string")
    except Unparsed:
        return Counter()


def _changed_lines(older: str, newer: str) -> str:
    """The lines that one version has more often than the other."""
    counts = Counter(newer.splitlines())
    counts.subtract(older.splitlines())
    return "\n".join(line for line, count in counts.items() if count)


def _may_be_in(part: EditPart, changed_lines: str) -> bool:
    if part.wording.kind not in ("added", "removed", "changed"):
        # An edit such as a move need not change any line.
        return True
    lines = [line.strip() for line in f"{part.before}\n{part.after}".splitlines()]
    return any(line in changed_lines for line in lines if line)


def _numbered(parts: Iterable[EditPart]) -> dict[tuple[object, int], EditPart]:
    """The parts by what they remove and add, and by a count that tells equal parts apart."""
    seen: Counter[object] = Counter()
    numbered = {}
    for part in parts:
        key = _identity(part)
        seen[key] += 1
        numbered[key, seen[key]] = part
    return numbered


def _identity(part: EditPart) -> object:
    """A phrase is the same edit whether it came alone, or in a new entry that has gained other phrases since."""
    wording = part.wording
    if wording.kind == "added" and len(part.needles) == 1:
        return "added", part.needles[0].text
    if not part.changes or wording.kind == "reordered":
        return wording.kind, wording.removed, wording.added
    first = part.changes[0]
    if first.kind == "moved" and first.was:
        return "moved", first.was.fingerprint
    was = first.was.fingerprint if first.was else None
    now = first.now.fingerprint if first.now else None
    return wording.kind, was, now
