from workbench.analysis.blame.search import find_blame
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job


def test_a_sentence_of_a_prompt_is_blamed(project, server, bot):
    project.write("prompt.md", "Help the customer. Never guess.\n")
    table = server.table('prompt = "prompt.md"')
    bot.suite(f"{table}\nworkers = 1", rest='[baseline]\ngit = "main"\n')
    project.commit()
    with Pipeline(bot.path) as pipeline:
        # The two systems are asked at the same time, so the baseline answers first, while no prompt is terse.
        pipeline.run()
        project.write("prompt.md", "Help the customer. Be kind. Be terse. Never guess.\n")
        server.answer = lambda text: "No" if text == "b" and "terse" in str(server.requests[-1]) else "You said it"
        pipeline.drop_stale()
        found = find_blame(pipeline.gate(pipeline.read_suite(), Job()), pipeline.forks, Job()).blame
    assert [(edit.summary, edit.broke) for edit in found.edits] == [("+ Be terse.", ["2"]), ("+ Be kind.", [])]
