"""What the pane and the case details share: one run's rules, and a way to try changes to them on a thread."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from workbench.analysis.rules.book import RuleBook
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.systems.source import Job
from workbench.tui.shell import Shell

T = TypeVar("T")

_books: WeakKeyDictionary[Shell, RuleBook] = WeakKeyDictionary()


def with_trials(shell: Shell, work: Callable[[Trials], T]) -> Callable[[Job], T]:
    """Work on the rules of the run that is now on the screen."""
    run, session = shell.snapshot.run, shell.session
    assert run and session
    forks = session.pipeline.forks

    def job_of(job: Job) -> T:
        with Variants(run, forks) as variants:
            book = _books.get(shell)
            if book is None or book.run is not run:
                book = _books[shell] = RuleBook(run, variants.files)
            return work(Trials(book, variants, job))

    return job_of


def is_current(shell: Shell, book: RuleBook) -> bool:
    return book.run is shell.snapshot.run and not shell.snapshot.stale
