"""Runs tests in a forked process. The parent never runs a query, since a fork after Polars starts can deadlock."""

import os
import pickle
import resource
import signal
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import SourceFileLoader
from importlib.util import spec_from_file_location

import coverage
import pytest

# These plugins would double the time that it takes to start a mutant.
UNUSED_PLUGINS = ["cacheprovider", "warnings", "junitxml", "unraisableexception", "threadexception", "doctest"]
OPTIONS = ["-x", "-qq", "--assert=plain", "--tb=no", *(f"-pno:{name}" for name in UNUSED_PLUGINS)]
MEMORY = 16 << 30


def module_of(path):
    return path.removesuffix(".py").replace("/", ".")


def in_child(work, seconds):
    """What `work` returns, or None if it crashes or loops for more than this many seconds of processor time."""
    with tempfile.TemporaryFile() as result, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        pid = os.fork()
        if pid == 0:
            try:
                os.setsid()
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
                resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
                signal.alarm(3 * seconds)
                pickle.dump(work([*OPTIONS, f"--basetemp={scratch}/tests"]), result)
                result.flush()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        # A mutant that hung may have left processes of its own.
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        result.seek(0)
        written = result.read()
    return pickle.loads(written) if written else None


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Survey:
    """Finds which tests run each line, and how long each test takes."""

    def __init__(self, paths):
        self.coverage = coverage.Coverage(data_file=None, include=paths)
        self.paths = paths
        self.seconds = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.coverage.switch_context(item.nodeid)
        started = processor_time()
        outcome = yield
        self.seconds[item.nodeid] = max(0.002, processor_time() - started)
        return outcome

    def run(self, options):
        with self.coverage.collect():
            # Otherwise the lines that run on import would seem to concern only the first test.
            for path in self.paths:
                import_module(module_of(path))
            failed = pytest.main(options, plugins=[self])
        if failed:
            return None
        tests_of_line = defaultdict(set)
        for path in self.paths:
            for line, tests in self.coverage.get_data().contexts_by_lineno(os.path.abspath(path)).items():
                tests_of_line[path, line] = set(tests)
        return self.seconds, tests_of_line


class MutantImporter(MetaPathFinder, SourceFileLoader):
    """Imports the mutant in place of its module, so that no file is changed."""

    def __init__(self, mutant):
        super().__init__(module_of(mutant.path), os.path.abspath(mutant.path))
        self.source = mutant.source

    def find_spec(self, name, path, target=None):
        return spec_from_file_location(name, self.path, loader=self) if name == self.name else None

    def get_code(self, name):
        return compile(self.source, self.path, "exec")


class Trial:
    """Runs tests against one mutant, until the first of them fails."""

    def __init__(self, mutant, tests):
        self.mutant = mutant
        self.tests = tests
        self.chosen = []
        self.killer = None

    def pytest_collection_modifyitems(self, items):
        places = {test: place for place, test in enumerate(self.chosen)}
        items[:] = sorted((item for item in items if item.nodeid in places), key=lambda item: places[item.nodeid])

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.killer = report.nodeid

    def run(self, options):
        """The test that fails, or an empty text if none does."""
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        sys.meta_path.insert(0, MutantImporter(self.mutant))
        # One of the first few tests usually fails, and then the other test files need not be imported.
        for chosen in (self.tests[:3], self.tests[3:]):
            self.chosen = chosen
            files = list(dict.fromkeys(test.partition("::")[0] for test in self.chosen))
            if files and pytest.main([*options, *files], plugins=[self]):
                return self.killer or "import"
        return ""
