import pytest


def test_a_python_check_gets_an_input_of_several_columns_as_a_dict(bot, project):
    project.write("check.py", "def f(output, input):\n    return input == {'q': 'why'}\n")
    bot.recorded('python = "check.py:f"', ["x"], ["why"])
    project.replace("thresholds/bot.toml", 'input = "q"', 'input = ["q"]')
    assert bot.marks() == [True]


def test_a_schema_may_be_written_as_json_in_the_suite(bot):
    bot.recorded("""json_schema = '{"type": "number"}'""", ["1", '"1"'])
    assert bot.marks() == [True, False]


@pytest.mark.parametrize(
    ("schema", "says"),
    [("true", "A schema is a JSON object"), ('{"anyOf": [{"$ref": "other.json"}]}', "Nothing is fetched")],
)
def test_a_schema_that_would_check_something_else_is_refused(bot, project, schema, says):
    project.write("s.json", schema)
    bot.recorded('json_schema = "s.json"', ["1"])
    assert says in bot.error()
