"""Splits the difference between two syntax trees into the smallest changes that can each be undone alone."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from workbench.analysis.blame.align import Alignment, aligned
from workbench.analysis.blame.changes import Change, Drop, Place, PutBack, Splice
from workbench.analysis.blame.strings import cut
from workbench.analysis.rules.find.uses import Uses
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.pieces import pieces
from workbench.analysis.syntax.series import Series, TextSpan, line_start

Changes = list[Change] | None
"""None says that the difference cannot be undone inside these nodes, so that a node around them must be replaced."""


def changes_between(old: SyntaxTree, new: SyntaxTree) -> list[Change]:
    """In the order of the new file."""
    found = _Differ(old, new).compare(old.root, new.root, Place())
    if found is None:
        return [whole_file(old, new)]
    return sorted(found, key=lambda change: change.at)


def whole_file(old: SyntaxTree, new: SyntaxTree) -> Change:
    step = Splice((0, len(new.text)), old.text)
    return Change("changed", old.root, new.root, 0, (step,), Place())


def _all_of(groups: Iterable[Changes]) -> Changes:
    found = []
    for group in groups:
        if group is None:
            return None
        found += group
    return found


def _indentation(text: str, at: int) -> str:
    """The indentation of the line that holds `at`. The dash of a YAML item counts as a space."""
    found = re.match(r"[ \t]*(?:- +)*", text[line_start(text, at) : at])
    assert found
    return found[0].replace("-", " ")


class _Differ:
    """In each method, `was` is a node of the old tree and `now` is one of the new."""

    def __init__(self, old: SyntaxTree, new: SyntaxTree) -> None:
        self.old = old
        self.new = new

    def compare(self, was: Node, now: Node, place: Place) -> Changes:
        if was.fingerprint == now.fingerprint:
            return []
        inner = self._inside(was, now, place)
        if inner:
            return inner
        if was.hangs != now.hangs:
            return None
        return self._replaced(was, now, was.span, now.span, place)

    def _replaced(self, was: Node, now: Node, old_span: TextSpan, new_span: TextSpan, place: Place) -> Changes:
        old = self._old_text(was, old_span, now, new_span[0])
        if old is None:
            return None
        return [Change("changed", was, now, new_span[0], (Splice(new_span, old),), place)]

    def _old_text(self, was: Node, span: TextSpan, neighbour: Node, at: int) -> str | None:
        """An old node, as it must be written at an offset of the new text. None if it cannot be written there."""
        if neighbour.whole:
            assert neighbour.quoting
            return neighbour.quoting.write(was.value)
        text = self.old.text[span[0] : span[1]]
        if "\n" not in text or was.kind == "row":
            return text
        old_indentation = _indentation(self.old.text, span[0])
        new_indentation = _indentation(self.new.text, at)
        return text.replace("\n" + old_indentation, "\n" + new_indentation)

    def _inside(self, was: Node, now: Node, place: Place) -> Changes:
        if was.quoting and now.quoting:
            if was.quoting.regex_flags != now.quoting.regex_flags:
                return None
            return self._strings(was, now, place)
        if was.kind != now.kind or was.value != now.value:
            return self._operands(was, now, place)
        if was.series and now.series:
            return self._members(was, now, place)
        if not was.children or not now.children:
            return None
        is_toml_table = was.kind == "pair" and was.value == "table"
        if is_toml_table and was.children[0].value != now.children[0].value:
            return None
        has_new_key = now.kind == "pair" and was.children[0].fingerprint != now.children[0].fingerprint
        if now.kind in ("pair", "assignment") and not has_new_key:
            target = now.children[0]
            key = self.new.source(target) if target.children else target.value
            place = place._replace(key=key)
        elif now.kind == "function":
            place = Place(now.first_name, place.function or (was, now))
        if len(was.children) != len(now.children):
            return self._children(was, now, place)
        return self._pairwise(was, now, place)

    def _pairwise(self, was: Node, now: Node, place: Place) -> Changes:
        """Compares two nodes that have equally many children, child by child."""
        pairs = zip(was.children, now.children, strict=True)
        return _all_of(self.compare(old, new, place) for old, new in pairs)

    def _operands(self, was: Node, now: Node, place: Place) -> Changes:
        """Compares `a` with `a or b`, either way round, and a list with a sum that has a list."""
        is_operand = now.kind in ("either", "both") and was.fingerprint in [it.fingerprint for it in now.children]
        is_added_to = was.kind == "list" and now.value == "+" and any(it.kind == "list" for it in now.children)
        if is_operand or is_added_to:
            series = Series([was.span], "")
            chain_of_one = Node(now.kind, was.span, [was], series=series)
            return self._members(chain_of_one, now, place)
        if was.kind in ("either", "both"):
            others = [child for child in was.children if child.fingerprint != now.fingerprint]
            if len(others) == 1:
                step = Splice(now.span, self.old.source(was))
                return [Change("removed", others[0], None, now.span[0], (step,), place)]
        return None

    def _children(self, was: Node, now: Node, place: Place) -> Changes:
        """Compares code that has gained or lost a part, such as an `else`. Each run of such parts is one change."""
        kept = aligned(was, now, self.old.text, self.new.text).kept
        if not kept or now.kind == "row":
            return None
        groups = []
        for old_at, new_at in kept:
            groups.append(self.compare(was.children[old_at], now.children[new_at], place))
        last_old = last_new = -1
        past_the_end = (len(was.children), len(now.children))
        for old_at, new_at in [*kept, past_the_end]:
            follows_directly = old_at == last_old + 1 and new_at == last_new + 1
            if not follows_directly:
                gone, old_span = _between(was, last_old, old_at)
                come, new_span = _between(now, last_new, new_at)
                step = Splice(new_span, self.old.text[old_span[0] : old_span[1]])
                at = come.span[0] if come else new_span[0]
                if gone and come:
                    groups.append([Change("changed", gone, come, at, (step,), place)])
                elif come:
                    groups.append([Change("added", None, come, at, (step,), place)])
                else:
                    groups.append([Change("removed", gone, None, at, (step,), place)])
            last_old = old_at
            last_new = new_at
        return _all_of(groups)

    def _members(self, was: Node, now: Node, place: Place) -> Changes:
        assert was.series and now.series
        if not now.children:
            return None
        was, lost_commas = self._with_strings_joined(was, now, place)
        assert was.series
        alignment = aligned(was, now, self.old.text, self.new.text)
        groups: list[Changes] = [lost_commas]
        for old_at, new_at in [*alignment.kept, *alignment.moved.items()]:
            old = was.children[old_at]
            new = now.children[new_at]
            found = self.compare(old, new, place)
            if found is None and was.hangs == now.hangs:
                old_span = was.series.spans[old_at]
                new_span = now.series.spans[new_at]
                found = self._replaced(old, new, old_span, new_span, place)
            groups.append(found)
        paired = {new_at for _, new_at in alignment.kept} | set(alignment.moved.values())
        added = []
        for at, member in enumerate(now.children):
            if at not in paired:
                offset, _ = now.series.spans[at]
                drop = Drop(now.series, at)
                added.append(Change("added", None, member, offset, (drop,), place))
        return _all_of([*groups, added, self._removed_and_moved(was, now, alignment, place)])

    def _with_strings_joined(self, was: Node, now: Node, place: Place) -> tuple[Node, list[Change]]:
        """Python joins two strings that have lost the comma between them. That is one change.

        Gives those changes, and the old list as it would be with them made.
        """
        assert was.series
        old_fingerprints = {member.fingerprint for member in was.children}
        in_parts = [it for it in now.children if it.quoting and len(it.quoting.bodies) > 1 and not it.whole]
        joined = {string.value: string for string in in_parts if string.fingerprint not in old_fingerprints}
        if not joined:
            return was, []
        members: list[Node] = []
        spans: list[TextSpan] = []
        changes = []
        for member, span in zip(was.children, was.series.spans, strict=True):
            new = None
            if members and members[-1].quoting and member.quoting:
                new = joined.pop(members[-1].value + member.value, None)
            if new:
                both = Node("code", (spans.pop()[0], span[1]), [members.pop(), member])
                changes += self._replaced(both, new, both.span, new.span, place) or []
                member, span = new, both.span
            members.append(member)
            spans.append(span)
        series = replace(was.series, spans=spans)
        return Node(was.kind, was.span, members, was.value, series, hangs=was.hangs), changes

    def _removed_and_moved(self, was: Node, now: Node, alignment: Alignment, place: Place) -> Changes:
        """Each goes back behind the member that it used to follow."""
        assert was.series and now.series
        kept = dict(alignment.kept)
        found = []
        before = 0
        for at, member in enumerate(was.children):
            if at in kept:
                before = kept[at] + 1
                continue
            if at in alignment.moved:
                new_at = alignment.moved[at]
                span = now.series.spans[new_at]
                steps = PutBack(now.series, before, at, span), Drop(now.series, new_at)
                found.append(Change("moved", member, now.children[new_at], span[0], steps, place))
                continue
            neighbour = min(before, len(now.children) - 1)
            offset = now.series.spans[neighbour][0]
            old = self._old_text(member, was.series.spans[at], now.children[neighbour], offset)
            if old is None or was.hangs != now.hangs:
                return None
            put_back = PutBack(now.series, before, at, old)
            found.append(Change("removed", member, None, offset, (put_back,), place))
        return found

    @cached_property
    def _separators(self) -> dict[TextSpan, str]:
        return Uses(self.new.root).separators if self.new.false else {}

    def _strings(self, was: Node, now: Node, place: Place) -> Changes:
        is_split_into_words = self._separators.get(now.whole_string.span) == " "
        parts = cut(was.value, now.value, at_spaces=is_split_into_words)
        if parts is None:
            return None
        olds = pieces(self.old.text, was, parts.olds, parts.joiner or "")
        news = pieces(self.new.text, now, parts.news, parts.joiner or "")
        if olds is None or news is None:
            return None
        if parts.joiner is None:
            return self._pairwise(olds, news, place)
        assert now.quoting
        if len(news.children) == 1 and now.quoting.write(parts.joiner) is None:
            return None
        return self._members(olds, news, place)


def _between(parent: Node, left: int, right: int) -> tuple[Node | None, TextSpan]:
    """The children between two indexes as one node, and the span from the child before them to the child after."""
    children = parent.children
    if left >= 0:
        _, start = children[left].span
    else:
        start, _ = children[0].span
    if right < len(children):
        end, _ = children[right].span
    else:
        _, end = children[-1].span
    run = children[left + 1 : right]
    if not run:
        return None, (start, end)
    span = run[0].span[0], run[-1].span[1]
    return Node("code", span, run), (start, end)
