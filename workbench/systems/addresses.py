"""A package that comes from a repository or a download, and not from an index. Its address may hold a password."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from workbench.base.tracked_files import fingerprint

_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_REVISION = re.compile(r"[\w./+-]{1,64}")
_PARTS = re.compile(r"(?:[\w+]+://(?:[^/]*@)?)?(?P<place>[^#]*)(?:#(?P<fragment>.*))?")
"""Whatever stands before the host's `@` is a user and a password, which may change without changing the package."""


class Address(Struct, frozen=True):
    place: str
    """A hash of where the package comes from. A token can stand in any part of an address, so no part is kept."""
    revision: str = ""
    """The commit, tag or branch of a repository."""

    def __str__(self) -> str:
        source = f"the address with hash {self.place}"
        return f"{self.revision} from {source}" if self.revision else source

    def is_same_as(self, other: "Address") -> bool:
        """A commit is the same wherever it comes from, and may be abbreviated."""
        if _COMMIT.fullmatch(self.revision) and other.revision.startswith(self.revision):
            return True
        return self == other


def address_of(url: str, revision: str | None = None) -> Address:
    """Unless the `revision` is given, it follows an `@` as pip writes it, or a `#` as uv's and npm's locks do."""
    parts = _PARTS.match(url)
    assert parts
    place = parts["place"]
    if revision is not None or url.startswith(("git", "hg+", "svn+", "bzr+")):
        place, _, named = place.partition("?")[0].partition("@")
        fragment = parts["fragment"] or ""
        if "=" not in fragment:  # Otherwise it gives an option, such as `egg=words`.
            named = fragment or named
        revision = revision or named
    if revision and not _REVISION.fullmatch(revision):
        revision = fingerprint(revision)
    place = place.rstrip("/").removesuffix(".git")
    return Address(fingerprint(place)[:8], revision or "")


def name_in(url: str) -> str:
    """What an address calls its package: the `egg`, or else the name of the repository or the file."""
    egg = re.search(r"[#&]egg=([\w.-]+)", url)
    if egg:
        return egg[1]
    try:
        path = urlsplit(url).path
    except ValueError:
        return ""
    repository = re.split(r"@|(?:/-)?/archive/", path)[0]
    name = repository.rstrip("/").rpartition("/")[2].removesuffix(".git")
    return re.split(r"-\d", name)[0]
