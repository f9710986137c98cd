import json
import sys

from workbench.result.saved import saved_bytes
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Reuse

PROGRAM = """
import json, sys, time
for line in sys.stdin:
    q = json.loads(line)
    print("thinking about", q[:9], file=sys.stderr)
    if q == "crash":
        sys.exit(3)
    if q == "hang":
        time.sleep(60)
    sys.stdout.write({"prose": "hello\\n", "twice": '"a"\\n"b"\\n', "null": "null\\n"}.get(q, line))
"""


def command(*arguments):
    return f"command = {json.dumps(arguments)}"


def test_a_failure_costs_one_case_and_shifts_no_answer(bot, project):
    project.write("bot.py", PROGRAM)
    cases = ["é\n$(x)", "crash", "b", "prose", "c", "twice", "d", "null", "hang", "e" * 300_000]
    bot.suite(command(sys.executable, "bot.py") + "\ntimeout = 1.5", 'equals = "{q}"', cases)
    result = bot.run()
    assert bot.marks(result) == [
        *(True, "exited with code 3 and no answer", True, "wrote a line that is not JSON"),
        *(True, "wrote more than one line for one input", True, "answered None", "timed out after 1.5 s", True),
    ]
    assert "thinking about b" in result.printed["candidate"]


def test_a_program_may_answer_once_and_exit(bot):
    bot.suite(command("head", "-n1"), 'equals = "{q}"', "abcdef")
    assert bot.run().passed


def test_no_shell_is_used(bot):
    bot.suite(command("cat | cat"))
    assert "No shell is used" in bot.error()
    bot.suite(command("echo", '"$HOME"'), 'equals = "$HOME"')
    assert bot.run().passed


def test_its_script_is_watched(bot, project):
    script = project.write("bot.py", PROGRAM)
    bot.suite(command(sys.executable, "bot.py"), 'equals = "{q}"')
    with Pipeline(bot.path) as pipeline:
        assert pipeline.run().passed
        script.write_text("print('\"x\"')")
        assert pipeline.changed() == script
        assert not pipeline.run().passed


def test_stored_answers_lapse_with_what_a_program_reads_unseen(bot, project, monkeypatch):
    project.write("lib/words.py", "import os\nWORD = os.environ.get('SHOP_WORD', 'said')\n")
    project.write("bot.py", "from lib.words import WORD\ninput()\nprint(f'\"{WORD}\"')\n")
    bot.suite(
        f'command = ["{sys.executable}", "-BS", "bot.py", "postgres://app:examplepass@db"]\npaid = true', cases="a"
    )
    result = bot.run()
    assert result.passed and b"examplepass" not in saved_bytes(result)
    project.write("report.md", "new")
    project.write("cases/bot.jsonl", project.read("cases/bot.jsonl") + "\n")
    monkeypatch.setenv("UNRELATED", "1")
    assert bot.run(reuse=Reuse.ALL, spend=False).passed
    with monkeypatch.context() as patch:
        patch.setenv("SHOP_WORD", "mute")
        assert not bot.run(reuse=Reuse.ALL).passed
    project.replace("lib/words.py", "said", "mute")
    assert not bot.run(reuse=Reuse.ALL).passed


def test_a_program_that_ends_before_it_reads_is_not_started_for_every_case(bot, project):
    cases = [f"case {number}" for number in range(12)]
    bot.suite(command("sh", "-c", "echo >> ../starts; sleep 0.2; exit 4"), 'equals = "{q}"', cases)
    assert bot.marks(bot.run()) == ["exited with code 4 and no answer"] * 12
    assert len(project.read("../starts")) < 12
    bot.suite(command("sh", "-c", 'read q; case $q in *11*) echo "$q";; *) exit 4;; esac'), 'equals = "{q}"', cases)
    assert bot.marks(bot.run())[11] is True
