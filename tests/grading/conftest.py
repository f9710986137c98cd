from tests.assistants.conftest import bot, server  # noqa: F401
