import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from workbench import InputError
from workbench.onboarding.workflow import WORKFLOW_FILE, source_from
from workbench.reports.markdown import MARKER

SOURCE = "git+https://example.com/tools/workbench.git@v1"


@pytest.fixture
def job(project, init):
    project.write("food.csv", "id,label,pred\n1,a,a\n2,b,b\n3,b,b\n")
    project.commit()
    init(bounds=["accuracy.min=0.5", "accuracy.max_drop=0", "recall.min=0", "recall.max_drop=1"])
    init(workflow=True, install_from=SOURCE)
    workflow = msgspec.yaml.decode(project.read(WORKFLOW_FILE))
    assert workflow["permissions"] == {"contents": "read"}
    return workflow["jobs"]["gate"]


def test_it_runs_in_a_merge_queue_and_no_expression_reaches_a_shell(project, job):
    assert "\n  merge_group:" in project.read(WORKFLOW_FILE)
    assert "merge_group.base_ref" in job["steps"][4]["env"]["BASE"]
    assert [step["run"] for step in job["steps"] if "${{" in step.get("run", "")] == []
    assert job["steps"][0]["with"] == {
        "fetch-depth": 0,
        "lfs": True,
        "submodules": "recursive",
        "persist-credentials": False,
    }
    assert job["steps"][3]["env"] == {"WORKBENCH": SOURCE}


def test_it_meets_githubs_schema(job):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-workflows", WORKFLOW_FILE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_its_steps_fail_a_worse_pull_request_and_leave_the_reports(project, job, tmp_path):
    project.git("update-ref", "refs/remotes/origin/main", project.commit())
    project.git("checkout", "-q", "--detach")
    project.git("branch", "-D", "main")
    project.replace("food.csv", "3,b,b", "3,b,a")
    project.commit()
    summary = tmp_path / "summary"
    env = os.environ | {"BASE": "refs/heads/main", "RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(summary)}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    steps = {step.get("name"): step.get("run") for step in job["steps"]}
    codes = [subprocess.run(["bash", "-ec", steps[name]], env=env).returncode for name in ("Gate", "Summary")]
    assert codes == [1, 0]
    assert "FAIL" in summary.read_text()
    assert {path.suffix for path in (tmp_path / "workbench").iterdir()} == {".xml", ".md", ".html", ".workbench"}


@pytest.mark.parametrize(
    ("earlier", "call"), [("", "POST repos/o/r/issues/7/comments"), ("12 34", "PATCH repos/o/r/issues/comments/12")]
)
def test_it_posts_one_comment_and_then_updates_it(project, job, earlier, call):
    comment = msgspec.yaml.decode(project.read(WORKFLOW_FILE))["jobs"]["comment"]
    assert (comment["permissions"], "permissions" in job) == ({"pull-requests": "write"}, False)
    gh = f'gh() {{ if [ "$2" = --paginate ]; then printf "%s\\n" {earlier}; else echo "$@"; fi; }}\n'
    env = os.environ | {"GITHUB_REPOSITORY": "o/r", "NUMBER": "7"}
    done = subprocess.run(["bash", "-ec", gh + comment["steps"][1]["run"]], env=env, capture_output=True, text=True)
    assert done.stdout == f"api --silent --method {call} --field body=@summary.md\n"
    assert project.read("summary.md").startswith(f"{MARKER}\n\nThe gate ended without a report.")


def test_an_existing_workflow_stays(project, init, job):
    project.write(WORKFLOW_FILE, "mine")
    with pytest.raises(InputError, match="exists"):
        init(workflow=True, install_from=SOURCE)
    assert project.read(WORKFLOW_FILE) == "mine"


@pytest.mark.parametrize(
    "place",
    [
        "workbench",
        "workbench==1.0",
        "../elsewhere/workbench.whl",
        "git+https://token@example.com/w.git",
        "https://example.com/w.whl?signature=abc",
        "https://example.com/${{secrets.KEY}}.whl",
    ],
)
def test_places_to_install_from_that_are_refused(project, init, place):
    project.write("food.csv", "label,pred\na,a\nb,a\n")
    with pytest.raises(InputError):
        init(install_from=place)
    assert [path.name for path in project.root.iterdir()] == ["food.csv"]


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("record", "source"),
    [
        ({"url": "https://me:token@example.com/w.git"} | GIT, "git+https://example.com/w.git@abc"),
        (
            {"url": "ssh://git@example.com/w", "subdirectory": "a"} | GIT,
            "git+ssh://git@example.com/w@abc#subdirectory=a",
        ),
        (
            {"url": "https://example.com/w.whl", "archive_info": {"hashes": {"sha256": "f0"}}},
            "https://example.com/w.whl#sha256=f0",
        ),
        ({"url": "https://example.com/w.whl?token=1", "archive_info": {}}, None),
        ({"url": "file:///home/me/w", "dir_info": {"editable": True}}, None),
        ({"url": "file:///home/me/w"} | GIT, None),
        ({}, None),
    ],
)
def test_where_this_copy_came_from(record, source):
    assert source_from(record) == source
