"""The traffic and rewording views of Diff."""


async def test_traffic_reruns_on_a_save_and_a_rewording_is_kept(project, screen):
    project.sample()
    async with screen("tickets") as seen:
        await seen.press("2", "T")
        await seen.sees("of 90 traffic inputs", "bug → access", "+ session")
        await seen.press("s")
        await seen.sees("how many")
        await seen.press("enter")
        await seen.until(lambda: (project.root / "thresholds/tickets.queue.jsonl").exists())
        project.write("candidates/rules.py", project.read("candidates/rules_shipped.py"))
        await seen.sees("The answer changes for 0 ")
        await seen.press("escape")
        await seen.press("W")
        await seen.sees("typing slip: ")
        await seen.press("down", "s")
        await seen.until(lambda: '"rewords"' in project.read("cases/tickets.jsonl"))
