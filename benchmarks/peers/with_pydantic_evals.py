import json
import runpy

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

predict = runpy.run_path("candidates/rules.py")["predict"]
with open("cases/queries.jsonl") as file:
    cases = [Case(name=row["id"], inputs=row["text"], expected_output=row["intent"]) for row in map(json.loads, file)]
report = Dataset(name="queries", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(predict, progress=False)
print(report.averages().assertions)
