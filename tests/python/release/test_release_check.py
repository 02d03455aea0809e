"""Each rule of `tilewright release check`, broken, and the near misses that must pass."""

import json

import pytest
from release_support import LINES, request

NOTHING = "No requests yet."


def audit(repository, tracker, *rules):
    report = repository.json("check", "--tracker", "-", stdin=tracker, status=int(bool(rules)))
    assert [problem["rule"] for problem in report["problems"]] == list(rules)
    assert report["ok"] == (not rules)
    return report


def pick(repository, *words):
    repository.git("cherry-pick", "-x", *words)
    return repository.head()


def on_trunk(repository, *words):
    repository.git("switch", "main")
    repository.git(*words)
    commit = repository.head()
    repository.git("switch", "-")
    return commit


def test_a_commit_that_nobody_requested(branch):
    commit = pick(branch, branch.land("Fix (#10)"))
    report = audit(branch, request("#11", "#21", "critical"), "unrequested")
    assert report["problems"][0]["commit"] == commit
    assert report["pending"] == [{"trunk": [11], "release": [21], "category": "critical"}]
    assert "the check failed" in branch.refusal("tag")


def test_a_commit_matches_by_its_last_number_or_its_x_line(branch):
    pick(branch, branch.land("Fix (#10)"))
    branch.git("commit", "--amend", "-m", branch.git("log", "-1", "--format=Reworded%n%n%b"))
    branch.commit("Mend the job from (#7) (#21)")
    picked = request("#10", "#20", "critical")
    assert audit(branch, picked + request("NA", "#21", "release-only"))["pending"] == []
    audit(branch, picked + request("NA", "#7", "release-only"), "unrequested")


def test_a_request_does_not_cover_other_trunk_commits(branch):
    branch.land("Fix (#10)")
    pick(branch, branch.land("Something else (#11)"))
    branch.git("commit", "--amend", "-m", branch.git("log", "-1", "--format=Fix (#20)%n%n%b"))
    audit(branch, request("#10", "#20", "critical"), "unrequested")


def test_merging_the_trunk_hides_nothing(branch):
    branch.land("Fix (#10)")
    branch.land("Something else (#11)")
    branch.git("merge", "--no-edit", "main")
    report = audit(branch, request("#10", "#20", "critical"), "unrequested")
    assert "#11" in report["problems"][0]["message"]


def test_the_tools_own_mark_excuses_nothing_else(branch):
    branch.commit("Bump\n\nRelease-Step: bump 3.5.0", **{"setup.py": 'run(version="3.5.0")\n'})
    audit(branch, NOTHING, "unrequested")


def test_a_pick_that_is_not_on_trunk(branch):
    branch.git("switch", "--create", "topic", "main")
    commit = branch.commit("Fix (#10)")
    branch.git("switch", "-")
    pick(branch, commit)
    branch.commit("Written here (#21)")
    tracker = request("#10", "#20", "critical") + request("#11", "#21", "docs")
    audit(branch, tracker, "not-on-trunk", "not-on-trunk")
    audit(branch, request("NA", "#10 #21", "release-only"))


@pytest.mark.parametrize(
    "changed",
    [
        LINES.replace("line 5\n", "line 5\nother\n"),
        LINES.replace("line 5\n", "line 5\n  new\n"),
        LINES.replace("line 20\n", "line 20\nnew\n"),
    ],
    ids=["text", "indentation", "place"],
)
def test_a_pick_that_differs(branch, changed):
    pick(branch, branch.land("Fix (#10)", code=LINES.replace("line 5\n", "line 5\nnew\n")))
    branch.write("code", changed)
    branch.git("commit", "--amend", "--all", "--no-edit")
    audit(branch, request("#10", "#20", "critical"), "differs")


def test_a_pick_whose_surroundings_differ(branch):
    moved = LINES.replace("line 3\n", "three\nmore\n")
    branch.land("Rework (#9)", code=moved)
    branch.git("switch", "main")
    branch.git("mv", "code", "renamed")
    branch.commit("Rename (#8)")
    branch.git("switch", "-")
    pick(branch, branch.land("Fix (#10)", renamed=moved.replace("line 5\n", "five\n")))
    audit(branch, request("#10", "#20", "critical"))


@pytest.mark.parametrize(("line", "rules"), [("five\n", []), ("5\n", ["differs"])])
def test_a_conflict_must_end_in_the_same_lines(branch, line, rules):
    moved = LINES.replace("line 4\n", "four\n")
    branch.land("Rework (#9)", code=moved)
    fix = branch.land("Fix (#10)", code=moved.replace("line 5\n", "five\n"))
    branch.git("cherry-pick", "-x", fix, status=1)
    branch.write("code", LINES.replace("line 5\n", line))
    branch.git("commit", "--all", "--no-edit")
    audit(branch, request("#10", "#20", "critical"), *rules)


@pytest.mark.parametrize("keeps_x_lines", [True, False])
def test_several_picks_squashed_into_one(branch, keeps_x_lines):
    first = branch.land("First (#10)", code=LINES + "a\n")
    second = branch.land("Second (#11)", code=LINES + "b\n")
    pick(branch, first, second)
    body = branch.git("log", "-2", "--reverse", "--format=* %B") if keeps_x_lines else ""
    branch.git("reset", "--soft", "HEAD~2")
    branch.git("commit", "-m", f"Two fixes (#20)\n\n{body}")
    assert audit(branch, request("#10 #11", "#20", "critical"))["pending"] == []


def test_pull_requests_that_are_merge_commits(branch):
    branch.git("switch", "--create", "topic", "main")
    parts = [branch.commit("One part"), branch.commit("Another part")]
    branch.git("switch", "release/3.5.x")
    on_trunk(branch, "merge", "--no-ff", "topic", "-m", "Merge pull request #10 from a/topic")
    branch.git("switch", "--create", "picks")
    pick(branch, *parts)
    branch.git("switch", "-")
    branch.git("merge", "--no-ff", "picks", "-m", "Merge pull request #20 from a/picks")
    assert audit(branch, request("#10", "#20", "critical"))["pending"] == []
    branch.write("code", "slipped in")
    branch.git("commit", "--amend", "--all", "--no-edit")
    audit(branch, request("#10", "#20", "critical"), "differs")


def test_a_pick_that_was_reverted_on_trunk(branch):
    fix = branch.land("Fix (#10)")
    pick(branch, fix)
    revert = on_trunk(branch, "revert", "--no-edit", fix)
    tracker = request("#10", "#20", "critical")
    assert revert[:8] in audit(branch, tracker, "reverted")["problems"][0]["message"]
    on_trunk(branch, "revert", "--no-edit", revert)
    audit(branch, tracker)


def test_reverting_a_commit_withdraws_it(branch):
    pick(branch, branch.land("Fix (#10)", a="1", b="2"))
    branch.git("revert", "--no-edit", "HEAD")
    audit(branch, NOTHING)
    assert len(audit(branch, request("#10", "#20", "critical"))["pending"]) == 1
    branch.git("checkout", "HEAD~", "--", "a")
    branch.git("commit", "--amend", "--no-edit")
    audit(branch, NOTHING, "unrequested", "unrequested")


@pytest.mark.parametrize("category", ["", "nice to have"])
def test_a_missing_or_unknown_category(branch, category):
    pick(branch, branch.land("Fix (#10)"))
    audit(branch, request("#10", "#20", category), "category")


@pytest.mark.parametrize(
    ("subject", "category", "rules"),
    [
        ("[Backend][Feature] Add scans", "critical", ["feature"]),
        ("feat(scan): add scans", "critical", ["feature"]),
        ("Add scans", "Feature", ["feature"]),
        ("Feature flags are read twice", "Fixes a new feature", []),
    ],
)
def test_feature_work(branch, subject, category, rules):
    pick(branch, branch.land(f"{subject} (#10)"))
    audit(branch, request("#10", "#20", category), *rules)


def test_versions_that_disagree(branch):
    tracker = request("NA", "#20 #21", "release-only")
    branch.commit("Half a bump (#20)", **{"package.py": "__version__ = '3.6.0'\n"})
    message = audit(branch, tracker, "version")["problems"][0]["message"]
    assert "3.5.0" in message and "3.6.0" in message
    branch.commit("The rest (#21)", **{"setup.py": 'setup(version="3.6.0")\n'})
    assert "does not belong" in json.dumps(audit(branch, tracker, "version"))


def test_versions_that_disagree_with_tags(branch):
    branch.git("tag", "v3.5.2")
    assert "tagged v3.5.2" in json.dumps(audit(branch, NOTHING, "version"))
    branch.git("tag", "v3.5.0")
    branch.release("publishing", "on")
    assert "is released" in json.dumps(audit(branch, NOTHING, "version"))
