"""`tilewright release pick`, and `contains`."""

import pytest
from release_support import BRANCH, COMMAND, LINES, URL, request

CRITICAL = ("--category", "critical")


def test_the_printed_request_satisfies_the_check(branch):
    numbered, unnumbered = branch.land("Fix (#10)"), branch.land("Fix with no number")
    before = branch.state()
    assert numbered[:8] in branch.release("pick", "10", *CRITICAL, "--dry-run").stderr
    assert branch.state() == before
    tracker = branch.release("pick", "10", *CRITICAL).stdout
    assert tracker + "\n" == request(f"{URL}/pull/10", branch.head(), "critical")
    assert f"(cherry picked from commit {numbered})" in branch.git("log", "-1")
    tracker += branch.release("pick", unnumbered, *CRITICAL).stdout
    assert branch.json("check", "--tracker", "-", stdin=tracker)["pending"] == []


def test_only_release_only_changes_may_skip_the_trunk(branch):
    branch.git("switch", "--create", "topic")
    branch.commit("Mend the branch's job")
    branch.git("switch", BRANCH)
    assert "has not landed on main" in branch.refusal("pick", "topic", *CRITICAL)
    tracker = branch.release("pick", "topic", "--category", "release-only").stdout
    assert "* NA\n" in tracker
    branch.release("check", "--tracker", "-", stdin=tracker)


def test_refusals(branch):
    branch.land("[Feature] Scans (#11)")
    branch.land("Fix (#12)")
    branch.land('Revert "Fix (#12)" (#13)')
    branch.release("pick", branch.land("Fix (#10)"), *CRITICAL)
    assert "already has" in branch.refusal("pick", "10", *CRITICAL)
    assert "feature work" in branch.refusal("pick", "11", *CRITICAL)
    assert "was reverted on main" in branch.refusal("pick", "12", *CRITICAL)
    assert "pull request #99" in branch.refusal("pick", "99", *CRITICAL)
    assert "not a commit" in branch.refusal("pick", "nowhere", *CRITICAL)
    assert "needs --category" in branch.refusal("pick", "13", status=2)
    assert "not a category" in branch.refusal("pick", "13", "--category", "nice", status=2)
    assert "push or pull" in branch.refusal("pick", "13", *CRITICAL, "--pr")
    assert "no pick is under way" in branch.refusal("pick", "--continue")


def stop_at_conflict(repository, *options):
    repository.land("Rework (#9)", code=LINES + "a\n")
    repository.land("First (#10)")
    repository.land("Second (#11)", code=LINES + "b\n")
    repository.land("Third (#12)")
    message = repository.release("pick", "10", "11", "12", *CRITICAL, *options, status=1).stderr
    assert "conflicts in:\n  code\n" in message and "--continue" in message


@pytest.mark.parametrize("by_hand", [[], ["--no-edit"], ["--message", "Second (#11)"]])
def test_a_conflict_can_be_continued(branch, by_hand):
    stop_at_conflict(branch)
    assert "conflicts in" in branch.refusal("pick", "--continue")
    assert "`tilewright release pick` is unfinished" in branch.refusal("tag")
    branch.write("code", LINES + "b\n")
    branch.git("add", "code")
    if by_hand:
        branch.git("commit", *by_hand)
    tracker = branch.release("pick", "--continue").stdout
    assert branch.json("requests", "-", stdin=tracker)["requests"][0]["trunk"] == [10, 11, 12]
    subjects = branch.git("log", "-3", "--format=%s").splitlines()
    assert subjects == ["Third (#12)", "Second (#11)", "First (#10)"]


@pytest.mark.parametrize("options", [["-x"], []])
def test_a_conflict_can_be_avoided_by_picking_what_it_lacks(branch, options):
    branch.environment["GIT_AUTHOR_DATE"] = "2025-03-01T12:00:00Z"
    needed = branch.land("Rework (#9)", code=LINES + "a\n")
    del branch.environment["GIT_AUTHOR_DATE"]
    branch.land("Fix (#10)", code=LINES + "b\n")
    branch.release("pick", "10", *CRITICAL, status=1)
    branch.git("cherry-pick", "--abort")
    branch.git("cherry-pick", *options, needed)
    branch.release("pick", "--continue")
    assert branch.git("log", "-2", "--format=%s").splitlines() == ["Fix (#10)", "Rework (#9)"]
    assert branch.read("code") == LINES + "b\n"


@pytest.mark.parametrize("conflicts", [False, True])
def test_lines_that_look_like_comments_are_kept(branch, conflicts):
    message = "#7 is mended (#10)\n\n# Why\n\nIt crashed."
    branch.land("Rework (#9)", code=LINES + "a\n" * conflicts, other="a")
    fix = branch.land(message, code=LINES + "b\n")
    branch.git("config", "commit.cleanup", "strip")
    branch.release("pick", "10", *CRITICAL, status=int(conflicts))
    if conflicts:
        branch.write("code", LINES + "b\n")
        branch.git("add", "code")
        branch.release("pick", "--continue")
    picked = branch.git("log", "-1", "--format=%B")
    assert picked == f"{message}\n\n(cherry picked from commit {fix})"


def test_a_change_that_the_branch_has_made_too_is_recorded(branch):
    fix = branch.land("Fix (#10)", a="1")
    branch.land("Next (#11)")
    branch.commit("The same, by hand (#20)", a="1")
    done = branch.release("pick", "10", "11", *CRITICAL)
    assert done.stderr.count("changes nothing") == done.stderr.count(fix[:8]) == 1
    assert branch.answers("10")[BRANCH] == branch.answers("11")[BRANCH] == "yes"
    tracker = done.stdout + request("NA", "#20", "release-only")
    assert branch.json("check", "--tracker", "-", stdin=tracker)["pending"] == []


def test_a_conflict_that_is_mended_to_nothing_fails_the_check(branch):
    stop_at_conflict(branch)
    branch.git("checkout", "HEAD", "code")
    done = branch.release("pick", "--continue")
    assert "changes nothing" in done.stderr
    audit = branch.json("check", "--tracker", "-", stdin=done.stdout, status=1)
    assert [problem["rule"] for problem in audit["problems"]] == ["differs"]


@pytest.mark.parametrize("options", [[], ["--pr"]])
def test_a_conflict_can_be_aborted(branch, options):
    branch.add_remote()
    start = branch.head()
    stop_at_conflict(branch, *options)
    branch.write("notes", "untracked")
    branch.release("pick", "--abort")
    assert (branch.head(), branch.git("status", "--short")) == (start, "?? notes")
    assert branch.git("branch").split() == ["main", "*", BRANCH]
    assert "no pick" in branch.refusal("pick", "--abort")


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_a_pick_that_is_stopped_can_be_continued(branch, signal):
    fixes = [branch.land("First (#10)"), branch.land("Second (#11)")]
    branch.signal_from_hook("post-commit", signal)
    # The pipe is inherited by git, so cat outlasts it.
    script = '"$@" 3>&1 | cat'
    done = branch.run("sh", "-c", script, "-", COMMAND, "release", "pick", *fixes, *CRITICAL)
    assert ("pick --continue" in done.stderr) == (signal == "INT")
    assert branch.git("log", "-1", "--format=%s") == "First (#10)"
    branch.release("pick", "--continue")
    assert branch.git("log", "-2", "--format=%s").splitlines() == ["Second (#11)", "First (#10)"]


def test_a_pull_request(branch):
    title = 'Fix `$(touch pwned)` "quoted" --web; é'
    fix = branch.land(f"{title} (#10)")
    branch.add_remote()
    start = branch.head()
    failure = branch.release("pick", fix, *CRITICAL, "--pr", status=1).stderr
    assert "not logged in" in failure and "--continue" in failure
    branch.gh_answers("pr", f"{URL}/pull/20")
    tracker = branch.release("pick", "--continue").stdout
    assert tracker + "\n" == request(f"{URL}/pull/10", f"{URL}/pull/20", "critical")

    topic = f"pick-{fix[:8]}-for-{BRANCH}"
    call = branch.gh_calls()[-1]
    assert call["words"] == [
        *("pr", "create", "--base", BRANCH, "--head", topic),
        *("--title", f"[{BRANCH}] {title}", "--body-file", "-"),
    ]
    assert f"{URL}/pull/10" in call["input"]
    assert call["repo"] == "example.org/owner/project"
    assert (
        branch.git("rev-parse", "HEAD", f"origin/{BRANCH}", f"origin/{topic}~").split()
        == [start] * 3
    )


def test_contains_follows_picks_and_reverts(branch):
    fix = branch.land("Fix (#10)")
    branch.git("tag", "v3.5.0")
    branch.git("cherry-pick", "-x", fix)
    picked = branch.head()
    branch.git("tag", "v3.5.1")
    branch.git("revert", "--no-edit", "HEAD")
    branch.git("tag", "v3.5.2")
    branch.git("revert", "--no-edit", "HEAD")
    expected = {"main": "yes", BRANCH: "yes", "v3.5.0": "no", "v3.5.1": "yes", "v3.5.2": "reverted"}
    for name in ("10", "#10", f"{URL}/pull/10", fix[:12], picked):
        assert branch.answers(name) == expected
    assert f"yes, by {picked[:8]}" in branch.release("contains", "10").stdout


def test_contains_follows_a_picked_revert_and_a_pick_without_x(branch):
    fix = branch.land("Fix (#10)", a="1")
    branch.commit("Fix (#10) (#20)", a="1")
    assert branch.answers("10") == {"main": "yes", BRANCH: "yes"}
    revert = branch.land(f"Undo it (#11)\n\nThis reverts commit {fix}.")
    assert branch.answers("10") == {"main": "reverted", BRANCH: "yes"}
    branch.git("cherry-pick", "-x", revert)
    assert branch.answers("10") == {"main": "reverted", BRANCH: "reverted"}


def test_contains_a_merged_pull_request(branch):
    branch.git("switch", "--create", "topic", "main")
    parts = [branch.commit("One part"), branch.commit("Another part")]
    branch.git("switch", "main")
    branch.git("merge", "--no-ff", "topic", "-m", "Merge pull request #10 from a/topic")
    branch.git("switch", BRANCH)
    branch.git("cherry-pick", "-x", parts[0])
    assert branch.answers("10")[BRANCH] == "partly"
    branch.git("reset", "--hard", "HEAD~")
    branch.release("pick", "10", *CRITICAL)
    assert branch.answers("10")[BRANCH] == branch.answers(parts[1])[BRANCH] == "yes"
    branch.git("revert", "--no-edit", "HEAD")
    assert branch.answers("10")[BRANCH] == branch.answers(parts[1])[BRANCH] == "reverted"
