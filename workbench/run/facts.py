"""What hygiene and the ledger know about each case, as columns for the gate."""

import polars as pl
from msgspec import Struct

from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.editing.debts import Account, account_of, fresh_needed
from workbench.ledger.case_history import as_spelled, disputes, standing, tainted
from workbench.ledger.cases import Resolution
from workbench.ledger.file import Entry, of_kind
from workbench.suite.model import Suite


class Facts(Struct, frozen=True):
    leaked: pl.Series
    other_label: pl.Series
    """A disputed case's second label."""
    account: Account
    warnings: list[str]


def facts_of(suite: Suite, cases: Cases, ledger: list[Entry], leaked: pl.Series) -> Facts:
    """`leaked` is from `hygiene.texts.leaked`, which depends on the cases alone."""
    leaked = leaked | tainted(cases, ledger)
    account, disputed, warnings = account_of(suite, cases, ledger, leaked), disputes(cases, ledger), []

    def named(rows: pl.Series | list[int]) -> str:
        return some(cases.ids.gather(rows[:5]).to_list(), total=len(rows))

    if leaked.any():
        warnings.append(
            f"Leaked, with the same input or group in dev: {count(int(leaked.sum()), 'holdout case')} "
            f"({named(leaked.arg_true())}). `workbench hygiene` lists the pairs."
        )
    if account.debts:
        ids = some([debt.case.id for debt in account.debts], 5)
        needed = fresh_needed([debt.label for debt in account.debts])
        warnings.append(f"Spent while failing, and still counted as failures: {ids}. Add {needed}.")
    if account.replaced:
        # They were tuned on, so what the candidate now makes of them is no evidence.
        leaked = leaked.clone().scatter(account.replaced, True)
        warnings.append(f"Spent and replaced, and counted as leaked until moved to dev: {named(account.replaced)}.")
    other_label = pl.repeat(None, len(cases), dtype=pl.String, eager=True)
    if disputed:
        others = as_spelled(cases, (opinion.label for opinion in disputed.values()))
        other_label = other_label.scatter(list(disputed), pl.Series(others, dtype=pl.String))
        warnings.append(f"Disputed labels, which keep their first label until settled: {named(list(disputed))}.")
    if corrected := [entry.case for entry in of_kind(standing(ledger), Resolution) if entry.label != entry.first]:
        rows = (cases.ids.is_in(corrected) & cases.meta["holdout"]).arg_true()
        warnings += [f"Holdout labels corrected after a dispute: {named(rows)}."] if len(rows) else []
    return Facts(leaked, other_label, account, warnings)
