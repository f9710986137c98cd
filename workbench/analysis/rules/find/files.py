"""Chooses the files whose rules are measured, and says why each of the others is left out."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from workbench.analysis.rules.find import FileRules, rules_of
from workbench.analysis.rules.model import Rule, Skipped
from workbench.analysis.syntax.nodes import Unparsed
from workbench.analysis.syntax.parse import GRAMMARS, decoded, parse
from workbench.base import limits, repo
from workbench.base.errors import InputError
from workbench.base.words import some
from workbench.suite.model import Suite

_LINE_SUFFIXES = {"", ".txt", ".csv", ".tsv", ".tab", ".lst", ".list", ".dat", ".dic", ".dict", ".lex", ".rules"}
_NOT_READ = "the candidate was not seen to read it; if it does, add the file to its `watch`"
_PROSE = "a long text here reads as prose, so it was not split into rules"
NO_RULES = "no rules were found in it"


@dataclass
class FoundRules:
    files: dict[str, bytes] = field(default_factory=dict)
    """The files that have rules, as they are on disk."""
    sources: dict[str, str] = field(default_factory=dict)
    """The same files as text."""
    rules: list[Rule] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    labels: tuple[str, ...] = ()
    sections: dict[str, set[str]] = field(default_factory=dict)
    """The sections that the suite names in each file. The empty name stands for the whole file."""

    def read(self, file: str, text: str) -> FileRules:
        """What is in one of the files, or in a changed text of it. Raises `Unparsed`."""
        wanted = self.sections.get(file, {""})
        found = rules_of(file, parse(file, text), self.labels, named=file in self.sections)
        if "" in wanted:
            return found
        rules = [rule for rule in found.rules if any(_is_under(rule.section, section) for section in wanted)]
        return FileRules(rules, [])


def is_rule_format(file: str) -> bool:
    """Whether rules are looked for in a file with this name, even if the suite does not name it."""
    suffix = PurePath(file).suffix.lower()
    return suffix in GRAMMARS or suffix in _LINE_SUFFIXES


def _is_under(section: str, outer: str) -> bool:
    return not outer or section == outer or section.startswith(f"{outer}.")


def read_rules(suite: Suite, files: Mapping[str, bytes], labels: Iterable[str]) -> FoundRules:
    """The rules where the suite says they are, or else in those of the candidate's `files` that git does not ignore."""
    found = FoundRules(labels=tuple(labels), sections=_named_sections(suite))
    ignored: set[str] = set()
    if found.sections:
        found.skipped += [Skipped(name, None, _NOT_READ) for name in found.sections if name not in files]
        files = {name: data for name, data in files.items() if name in found.sections}
    else:
        ignored = ignored_by_git(suite, files)
    for name, data in sorted(files.items()):
        reason = _why_not_read(name, data, is_named=name in found.sections, is_ignored=name in ignored)
        if reason:
            found.skipped.append(Skipped(name, None, reason))
        else:
            _read(found, name, data)
            _check_sections(suite, found, name, data)
        if len(found.rules) > limits.RULES:
            largest, count = Counter(rule.file for rule in found.rules).most_common(1)[0]
            raise InputError(
                f"The candidate has more than {limits.RULES:,} rules, which is the most that can be measured. "
                f"{largest} has {count:,}. Name the files or sections to measure in the suite's `rules` key."
            )
    return found


def _read(found: FoundRules, name: str, data: bytes) -> None:
    text = decoded(data)
    try:
        rules, prose_lines = found.read(name, text)
    except Unparsed as error:
        found.skipped.append(Skipped(name, None, str(error)))
        return
    unread_line = parse(name, text).unread_line
    if unread_line:
        found.skipped.append(Skipped(name, unread_line, "this line does not parse, so rules near it may be missing"))
    if rules:
        found.files[name] = data
        found.sources[name] = text
        found.rules += rules
        found.skipped += [Skipped(name, line, _PROSE) for line in prose_lines]
    elif not unread_line:
        found.skipped.append(Skipped(name, None, NO_RULES))


def _why_not_read(name: str, data: bytes, is_named: bool, is_ignored: bool) -> str | None:
    suffix = PurePath(name).suffix.lower()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "it is saved as UTF-16; save it as UTF-8 to measure it"
    if b"\0" in data:
        return "it is not a text file"
    if b"\r" in data and b"\n" not in data:
        return "its lines end in CR alone; save it with LF or CRLF to measure it"
    if is_ignored:
        return "git ignores it; name it in the suite's `rules` to measure it"
    if len(data) > limits.RULE_FILE_BYTES:
        return f"it is larger than {limits.size(limits.RULE_FILE_BYTES)}"
    if not is_rule_format(name) and not is_named:
        return f"rules are not looked for in {suffix} files; name it in the suite's `rules` to measure each line"
    return None


def ignored_by_git(suite: Suite, names: Iterable[str]) -> set[str]:
    try:
        listed = repo.run_git(suite.root, "check-ignore", "-z", "--stdin", given="\0".join(names))
    except repo.GitError:
        # Git also fails if it ignores none of them, or if this is no repository.
        return set()
    return set(listed.split("\0"))


def _named_sections(suite: Suite) -> dict[str, set[str]]:
    """What the suite's `rules` key names, by file."""
    entries = suite.spec.rules or ()
    if isinstance(entries, str):
        entries = (entries,)
    sections: dict[str, set[str]] = {}
    for entry in entries:
        pattern, _, section = entry.partition("#")
        paths = [suite.root / pattern]
        if not paths[0].is_file() and pattern and not os.path.isabs(pattern):
            paths = sorted(suite.root.glob(pattern))
        paths = [path for path in paths if path.is_file()]
        if not paths:
            raise suite.error(f"`rules` names {pattern!r}, and there is no such file.", "rules")
        for path in paths:
            name = PurePath(os.path.relpath(path, suite.root)).as_posix()
            sections.setdefault(name, set()).add(section)
    return sections


def _check_sections(suite: Suite, found: FoundRules, name: str, data: bytes) -> None:
    """A section that has no rules is most likely misspelt."""
    present = {rule.section for rule in found.rules if rule.file == name}
    for section in sorted(found.sections.get(name, ())):
        if section and not any(_is_under(it, section) for it in present):
            every = _all_sections(found, name, data)
            hint = f" Its rules are under {some(every)}." if every else ""
            raise suite.error(f"`rules` names the section {section!r}, and {name} has no rules there.{hint}", "rules")


def _all_sections(found: FoundRules, name: str, data: bytes) -> list[str]:
    try:
        rules = rules_of(name, parse(name, decoded(data)), found.labels, named=True).rules
    except Unparsed as error:
        raise InputError(f"Its rules cannot be read: {error}.", name) from None
    return list(dict.fromkeys(rule.section.partition(".")[0] for rule in rules if rule.section))
