import json


def test_the_demo_has_a_branch_to_compare_and_wrong_labels_to_find(project):
    # A user's own settings must not stop the demo's commits.
    project.write("../gitconfig", "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    assert project.run("demo", ".", env={"GIT_CONFIG_GLOBAL": str(project.root.parent / "gitconfig")}).returncode == 0
    assert (project.git("status", "--short"), project.git("branch", "--show-current")) == ("", "more-phrases")

    commits = project.run("compare", "tickets", "git:main..HEAD").stdout
    assert "Let questions and small things wait         ← first to fail" in commits
    suspects = json.loads(project.run("labels", "tickets", "--suspects", "999", "--json").stdout)["suspects"]
    assert 5 <= len(suspects) < len(project.read("cases/tickets.jsonl").splitlines()) / 10

    assert project.gate("tickets").must_pass_failures == ["T101"]
    project.replace("candidates/rules.py", ", question", "")
    assert project.gate("tickets").passed
