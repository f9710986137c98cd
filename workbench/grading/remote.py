"""Whether a run would send cases off this machine, told before anything is asked."""

from contextlib import closing

from workbench.base.repo import top_of
from workbench.base.tracked_files import TrackedFiles
from workbench.grading.judges import judge_of
from workbench.suite.model import Suite
from workbench.systems.kinds import source_for
from workbench.systems.process import WorkerPool
from workbench.systems.source import Setup


def remote_parts(suite: Suite) -> list[str]:
    """The systems and judges that are remote, in words. What unpaid code does with its input, we cannot know."""
    found = []
    for role, system in (("candidate", suite.spec.candidate), ("baseline", suite.spec.baseline)):
        if system is not None:
            with closing(
                source_for(Setup(role, system, suite, top_of(suite.root) or suite.root), WorkerPool())
            ) as source:
                if source.remote:
                    found.append(f"the {role}")
    for number, check in enumerate(suite.spec.check):
        if check.judge and judge_of(suite, number, TrackedFiles(suite.root))[0].remote:
            found.append(f"the judge of {check.name!r}")
    return found
