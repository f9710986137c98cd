"""The traffic and rewording views of Diff."""


async def test_traffic_reruns_on_a_save_and_a_rewording_is_kept(project, screen):
    project.sample()
    async with screen("tickets") as seen:
        await seen.view("2", "Traffic")
        await seen.sees("of 90 traffic inputs", "bug → access", "+ session")
        await seen.press("l")
        await seen.sees("how many")
        await seen.press("enter")
        await seen.until(lambda: (project.root / "thresholds/tickets.queue.jsonl").exists())
        project.write("candidates/rules.py", project.read("candidates/rules_shipped.py"))
        await seen.sees("The answer changes for 0 ")
        await seen.press("right_square_bracket")
        await seen.sees("typing slip", "add as a case")
        await seen.press("down", "a")
        await seen.until(lambda: '"rewords"' in project.read("cases/tickets.jsonl"))
