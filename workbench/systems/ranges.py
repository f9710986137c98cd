"""Whether a version lies in a range, as pip, conda, Poetry or npm writes it."""

import re

_CARET_OR_TILDE = re.compile(r"([~^])(\d+(?:\.\d+)*)(-[\w.]+)?")


def is_exactly(asked: str, version: str) -> bool:
    return asked.lstrip("= ") == version


def allows(asked: str, version: str) -> bool:
    """A range that is not understood is not known to allow any version."""
    # Most gates change no pin, and need not wait for these.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import InvalidVersion, Version

    if is_exactly(asked, version):
        return True
    try:
        alternatives = [SpecifierSet(_as_specifier(part)) for part in asked.split("||")]
        return any(alternative.contains(Version(version), prereleases=True) for alternative in alternatives)
    except (InvalidSpecifier, InvalidVersion):
        return False


def _as_specifier(asked: str) -> str:
    """Translates a range into pip's form. Commas or spaces stand between its clauses."""
    asked = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", asked)
    asked = re.sub(r"([<>=~^]) +", r"\1", asked)
    return ",".join(_clause(clause) for clause in asked.replace(",", " ").split())


def _clause(clause: str) -> str:
    if clause == "*":
        return ""
    if clause[0].isdigit():
        return "==" + re.sub(r"(\.[x*])+$", ".*", clause)
    if re.fullmatch(r"=[\d.]+", clause):
        return f"={clause}.*"
    found = _CARET_OR_TILDE.fullmatch(clause)
    if not found:
        return clause
    operator, lowest, prerelease = found.groups("")
    parts = lowest.split(".")
    if operator == "~":
        fixed = parts[:2]
    else:
        # A caret fixes every part up to the first that is not zero.
        first = next((index for index, part in enumerate(parts) if int(part)), len(parts))
        fixed = parts[: first + 1]
    return f">={lowest}{prerelease},=={'.'.join(fixed)}.*"
