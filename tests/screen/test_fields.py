"""The sample of intents and slots, on the screen."""


async def test_confusions_of_each_field_lead_to_cases_that_sort_by_any_column(project, screen):
    project.sample()
    async with screen("voice") as seen:
        await seen.sees("slots precision of quantity is 0.500", "confusions of intent on dev")
        await seen.press("right_square_bracket", "f", "enter")
        await seen.sees("Answers of slots on dev · 7 × (none) → quantity")
        await seen.press("enter")
        await seen.sees("(none) → quantity · 7 cases", "slots: extra quantity=two", "one more")
        await seen.press("s", *"rule d", "enter")
        await seen.sees("order by rule desc", "V46 · dev")
        await seen.press("escape", "slash", *"bill")
        await seen.sees("hidden cases not searched", "1 of 2")
