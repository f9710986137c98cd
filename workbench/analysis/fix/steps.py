"""A step of a patch: one change to the candidate's files, which can be made again after other steps are dropped."""

from collections.abc import Callable
from dataclasses import dataclass, field

from workbench.analysis.blame.parts import EditPart
from workbench.analysis.rules.model import Needle, Rule
from workbench.analysis.rules.rule_set import RuleKey, RuleSet
from workbench.result.fix import StepKind

SIZE_COST = 0.4
"""Each phrase or rule that a step writes must earn this many cases, so that of two equal patches the smaller wins."""

Rewrite = Callable[[RuleSet, Rule], dict[str, str]]
"""Takes the rules as they stand and the step's own rule among them, and gives the new text of that rule's file."""


@dataclass(frozen=True, eq=False)
class Step:
    """It has either the `parts` of edits to undo, or a `rule` and a way to `rewrite` it."""

    kind: StepKind
    file: str
    line: int
    before: str
    after: tuple[str, ...] = ()
    label: str | None = None
    """The label that a new phrase gives."""
    parts: tuple[EditPart, ...] = ()
    rule: RuleKey | None = None
    rewrite: Rewrite | None = None
    needles: tuple[Needle, ...] = ()
    """A guess at what the inputs hold that the step acts on. With none, it may act on any."""
    helped: frozenset[int] = field(default_factory=frozenset)
    """The cases that its rule helped before the step."""
    doubt: float = 0
    """How many of the cases that it fixes may be luck."""

    @property
    def cost(self) -> float:
        """What the step must gain, in cases, to be worth making. To undo an edit makes the change smaller."""
        size = 0 if self.kind == "undo" else max(1, len(self.after))
        return self.doubt + SIZE_COST * size


Proposal = tuple[Step, ...]
"""Usually one step. Where a case needs several at once, they are tried together."""


def on_rule(rule_set: RuleSet, rule: Rule, kind: StepKind, rewrite: Rewrite, after: tuple[str, ...] = ()) -> Step:
    """A step that changes one rule, and so acts where that rule matches."""
    return Step(
        kind=kind,
        file=rule.file,
        line=rule.line,
        before=rule.text,
        after=after,
        rule=rule_set.keys[rule],
        rewrite=rewrite,
        needles=rule.needles,
        doubt=0.5,
    )
