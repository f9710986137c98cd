"""Hides holdout text in the ledger's entries, since a reason may quote the case that it is about."""

from collections.abc import Callable, Sequence

from msgspec import structs

from workbench.ledger.file import Entry


def with_veiled_reasons(entries: Sequence[Entry], veiled: Callable[[str], str]) -> list[Entry]:
    shown = []
    for entry in entries:
        reason = getattr(entry, "reason", None)
        if reason:
            shown.append(structs.replace(entry, reason=veiled(reason)))
        else:
            shown.append(entry)
    return shown
