from queue import SimpleQueue

from workbench.tui.background import Background


def test_the_latest_request_wins_and_a_run_cancels_only_analysis():
    calls, heard = SimpleQueue(), []
    background = Background(calls.put)

    def until_cancelled(job):
        job.progress("steps", 1, 2)
        assert job.cancelled.wait(20)
        return "too late"

    def start(key, work, **options):
        background.start(key, work, heard.append, heard.append, progress=lambda *step: heard.append(step), **options)

    def deliver():
        calls.get(timeout=20)()

    start("view", until_cancelled)
    deliver()
    start("view", lambda job: "latest")
    while background.busy("view"):
        deliver()
    assert heard == [("steps", 1, 2), "latest"]

    heard.clear()
    start("analysis", until_cancelled, until_save=True)
    start("view", lambda job: 1 / 0)
    background.yield_to_run()
    while background.busy("view"):
        deliver()
    background.close("analysis")
    while not calls.empty():
        deliver()
    assert [type(error) for error in heard] == [ZeroDivisionError]
