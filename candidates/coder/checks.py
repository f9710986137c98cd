import ast
import json


def parses(output):
    try:
        ast.parse(json.loads(output)["code"])
    except SyntaxError as error:
        return False, f"line {error.lineno}: {error.msg}"
    return True
