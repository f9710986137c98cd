"""The edits between two versions of the candidate's files, and those files with some of the edits undone."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import sha256

from workbench.analysis.blame.changes import Change, undone
from workbench.analysis.blame.naming import Namer, RuleIndex
from workbench.analysis.blame.parts import EditPart, FileChange, Wording
from workbench.analysis.blame.renames import Candidate, candidates, renamed
from workbench.analysis.blame.smallest import EditSet, Test, smallest, solved
from workbench.analysis.blame.split import changes_between, whole_file
from workbench.analysis.rules.find import find_rules
from workbench.analysis.rules.find.files import is_rule_format
from workbench.analysis.syntax.lines import read_lines
from workbench.analysis.syntax.nodes import SyntaxTree, Unparsed
from workbench.analysis.syntax.parse import decoded, encoded, parse
from workbench.base import limits
from workbench.base.changeset import FileContents


def parts_between(then: FileContents, now: Mapping[str, bytes], labels: Sequence[str] = ()) -> list[EditPart]:
    """The parts of all edits, by file and line. `labels` are the suite's, and help to name rules."""
    parts = []
    text_files = []
    for file, old in sorted(then.items()):
        new = now.get(file)
        if old == new:
            continue
        if old is None or new is None or not _can_be_split(old, new):
            parts.append(EditPart(file, 1, _file_wording(old, new)))
            continue
        if _as_plain_text(old) == _as_plain_text(new):
            parts.append(EditPart(file, 1, _file_wording(old, new, "saved otherwise"), is_layout=True))
            continue
        # Git may store other line endings than the working tree has.
        old = old.replace(b"\r\n", b"\n")
        if b"\r\n" in new:
            old = old.replace(b"\n", b"\r\n")
        text_files.append(_Versions(file, decoded(old), decoded(new), labels))

    renames = _renames_in(text_files)
    for versions in text_files:
        parts += versions.parts(renames)
    return sorted(parts, key=lambda part: (part.file, part.line))


def _can_be_split(old: bytes, new: bytes) -> bool:
    is_binary = b"\0" in old or b"\0" in new
    return not is_binary and max(len(old), len(new)) <= limits.RULE_FILE_BYTES


def _renames_in(files: Sequence[_Versions]) -> set[tuple[str, str]]:
    """The old and new name of each rename: a name that one of the files defines, and that changed in several places."""
    places: Counter[tuple[str, str]] = Counter()
    defined = set()
    for versions in files:
        for candidate in versions.candidates:
            names = candidate.rename.names
            places[names] += candidate.places
            if candidate.is_defined:
                defined.add(names)
    return {names for names in defined if places[names] > 1}


def _file_wording(old: bytes | None, new: bytes | None, kind: FileChange = "changed file") -> Wording:
    if old is None:
        kind = "new file"
    elif new is None:
        kind = "removed file"
    return Wording(kind, sha256(old or b"").hexdigest(), sha256(new or b"").hexdigest())


def _as_plain_text(data: bytes) -> bytes:
    return data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


@lru_cache(maxsize=4)
def _rule_index(file: str, tree: SyntaxTree, labels: tuple[str, ...]) -> RuleIndex:
    """The screen compares every save with the same old version, so that version's rules are found once."""
    rules = find_rules(file, tree.text, labels) if is_rule_format(file) else []
    return RuleIndex(tree, rules)


class _Versions:
    """The old and the new text of one file."""

    def __init__(self, file: str, old: str, new: str, labels: Sequence[str]) -> None:
        self.file = file
        self.labels = labels
        try:
            self.old = parse(file, old)
            self.new = parse(file, new)
            self.changes = changes_between(self.old, self.new)
        except (Unparsed, RecursionError):
            self._compare_lines(old, new)

    def _compare_lines(self, old: str, new: str) -> None:
        self.old = read_lines(old)
        self.new = read_lines(new)
        self.changes = changes_between(self.old, self.new)

    def _rules(self, tree: SyntaxTree) -> RuleIndex:
        return _rule_index(self.file, tree, tuple(self.labels))

    @cached_property
    def _old_rules(self) -> RuleIndex:
        return self._rules(self.old)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """A phrase that was changed in two rules is two edits, and no rename."""
        phrases = {rule.text for rule in self._old_rules.rules}
        found = []
        for candidate in candidates(self.old, self.new, self.changes):
            if candidate.rename.kind == "name" or candidate.rename.old not in phrases:
                found.append(candidate)
        return found

    def parts(self, accepted: Collection[tuple[str, str]]) -> list[EditPart]:
        """`accepted` has the old and new name of each rename. The other edits are found with those already made."""
        renames = [candidate for candidate in self.candidates if candidate.rename.names in accepted]
        old_text = self.old.text
        old_rules = self._old_rules
        if renames:
            try:
                renamed_text = renamed(self.old, [candidate.rename for candidate in renames])
                self.old = parse(self.file, renamed_text)
                self.changes = changes_between(self.old, self.new)
                old_rules = self._rules(self.old)
            except Unparsed:
                renames = []
        if not self._adds_up(self.changes):
            # Some layout has defeated the finer split. Whole lines can always be undone.
            renames = []
            old_rules = self._old_rules
            self._compare_lines(old_text, self.new.text)
            if undone(self.new.text, self.changes) != old_text:
                self.changes = [whole_file(self.old, self.new)]
        namer = Namer(self.file, old_rules, self._rules(self.new))
        found = namer.edits(self.changes)
        for candidate in renames:
            rename = candidate.rename
            wording = Wording("renamed", rename.old, rename.new)
            line = namer.line(candidate.at)
            part = EditPart(self.file, line, wording, rename=rename, before=rename.old, after=rename.new)
            found.append(part)
        return found

    def _adds_up(self, changes: Sequence[Change]) -> bool:
        """Whether undoing every change gives the old file again, but for comments and layout."""
        text = undone(self.new.text, changes)
        if text == self.old.text or not changes:
            return True
        try:
            return parse(self.file, text).root.fingerprint == self.old.root.fingerprint
        except Unparsed:
            return False


def first_edits(parts: Sequence[EditPart]) -> dict[int, EditSet]:
    """The parts of each edit, by the index of its first part. Only a rename has several: one for each file."""
    edits: dict[object, list[int]] = {}
    for at, part in enumerate(parts):
        key = part.rename.names if part.rename else at
        edits.setdefault(key, []).append(at)
    return {group[0]: frozenset(group) for group in edits.values()}


def joined_edits(
    parts: list[EditPart], edits: Mapping[int, EditSet], failing: list[int], runs: Test
) -> tuple[dict[int, EditSet], set[int]]:
    """Joins each `failing` edit, which cannot be undone alone, with the edits that it needs, such as a name's uses.

    Returns the parts of each edit by the index of its main part, and the edits that cannot be undone at all.
    """

    def nearest_first(at: int) -> list[int]:
        return sorted(edits.keys() - {at}, key=lambda other: abs(other - at))

    def length(at: int) -> int:
        return len(parts[at].before) + len(parts[at].after)

    joined = dict(edits)
    searches = {at: smallest(nearest_first(at), always=frozenset([at])) for at in failing}
    found = solved(searches, runs)
    for at in sorted(failing, key=length, reverse=True):
        group = found[at]
        if not group or at not in joined:
            continue
        joined[at] = frozenset().union(*(edits[other] for other in group))
        # Several uses of one new name stay edits of their own as well, since each can be undone alone.
        for other in group - {at}:
            needs_same_edits = found.get(other) == group
            is_only_use = other not in found and len(group) == 2
            if needs_same_edits or is_only_use:
                joined.pop(other, None)
    stuck = {at for at in failing if found[at] is None}
    return joined, stuck


def undone_files(then: FileContents, now: Mapping[str, bytes], parts: Collection[EditPart]) -> FileContents:
    """The files that some parts touch, with those parts undone."""
    files: FileContents = {}
    for file in sorted({part.file for part in parts}):
        own = [part for part in parts if part.file == file]
        if not any(part.changes or part.rename for part in own):
            files[file] = then[file]
            continue
        text = undone(decoded(now[file]), [change for part in own for change in part.changes])
        renames = [part.rename.reversed() for part in own if part.rename]
        if renames:
            with suppress(Unparsed):
                text = renamed(parse(file, text), renames)
        files[file] = encoded(text)
    return files
