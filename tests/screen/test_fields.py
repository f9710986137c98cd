"""The sample of intents and slots, on the screen."""


async def test_confusions_of_each_field_lead_to_cases_that_sort_by_any_column(project, screen):
    project.sample()
    async with screen("voice") as seen:
        await seen.sees("slots precision of quantity is 0.500", "Confusions of intent on dev")
        await seen.press("f")
        await seen.sees("Confusions of slots on dev · 7 × (none) → quantity")
        await seen.press("m", "enter")
        await seen.sees("(none) → quantity · 7 cases", "+quantity=two", "extra", "one more")
        await seen.press("S", *"rule d", "enter")
        await seen.sees("order by rule desc", "V46 · dev")
        await seen.press("escape", "slash", *"bill")
        await seen.sees("veiled cases not searched", "1 of 2")
