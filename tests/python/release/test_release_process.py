"""`tilewright release` from the cut to the upload, and the states and settings that it refuses."""

import json
import signal
import sys

import pytest
from release_support import (
    BRANCH,
    COMMAND,
    SETTINGS,
    URL,
    WORKFLOW,
    Repository,
    request,
)


def test_replay_of_tritons_3_5_1(branch):
    branch.release("publishing", "on")
    branch.release("tag")
    fix = branch.land("Fix a wrong result (#8045)")
    branch.land("Fix something else (#8100)")
    branch.add_remote()
    branch.git("switch", "main")

    tracker = branch.release("start", "3.5.1").stdout
    assert tracker.startswith("# [v.3.5.1] Release Tracker\n")
    assert "PUBLISH: false" in branch.read("wheels.yml")
    branch.git("push", "origin", BRANCH)
    branch.gh_answers("pr", f"{URL}/pull/8485")
    tracker += branch.release("pick", fix, "--category", "critical", "--pr").stdout
    tracker += request("NA", f"{URL}/pull/8636\n* {URL}/pull/8638", "Release only changes")
    with_tracker = {"stdin": tracker}
    assert len(branch.json("check", "--tracker", "-", **with_tracker)["pending"]) == 2

    # As GitHub squashes a pull request.
    topic = f"origin/pick-{fix[:8]}-for-{BRANCH}"
    branch.git("merge", "--squash", topic)
    branch.git("commit", "-m", branch.git("log", "-1", "--format=%s (#8485)%n%n%b", topic))
    branch.commit("Build wheels on the branch (#8636)")
    workflow = branch.read("wheels.yml").replace("PUBLISH: false", "PUBLISH: true")
    branch.commit("Publish the release (#8638)", **{"wheels.yml": workflow})
    assert branch.json("check", "--tracker", "-", **with_tracker) == {
        "ok": True,
        "branch": BRANCH,
        "version": "3.5.1",
        "problems": [],
        "pending": [],
    }

    assert branch.release("version").stdout == f"3.5.1+git{branch.head()[:8]}\n"
    assert branch.release("tag", "--rc", "--tracker", "-", **with_tracker).stdout == "v3.5.1-rc1\n"
    assert branch.release("version").stdout == "3.5.1\n"
    assert branch.release("tag", "--tracker", "-", **with_tracker).stdout == "v3.5.1\n"
    notes = branch.json("notes", "v3.5.0", "v3.5.1")
    assert [pull["number"] for pull in notes["pull_requests"]] == [8485, 8636, 8638]
    assert notes["commits"] == []
    released = ("v3.5.0", "v3.5.1-rc1", "v3.5.1")
    assert [branch.answers("8045")[tag] for tag in released] == ["no", "yes", "yes"]
    assert [branch.answers("8100")[tag] for tag in released] == ["no", "no", "no"]
    assert branch.git("ls-remote", "--tags", "origin") == ""


def test_cut(trunk):
    start = trunk.head()
    tracker = trunk.release("cut", "3.5").stdout
    assert trunk.git("rev-parse", "main", f"{BRANCH}~").split() == [start, start]
    assert trunk.git("status", "--short", "--branch") == f"## {BRANCH}"
    assert trunk.read("setup.py") == 'setup(version="3.5.0", min_version="1.0.0")\n'
    assert (trunk.path / "package.py").read_bytes() == b"__version__ = '3.5.0'\r\n"
    expected = WORKFLOW.replace("- main", f"- {BRANCH}").replace("true", "false")
    assert trunk.read("wheels.yml") == expected
    assert trunk.read(".git/tracker-3.5.0.md") == tracker
    asked = tracker + "".join(request("NA", f"#{number}", number) for number in range(1, 6))
    categories = [item["category"] for item in trunk.json("requests", "-", stdin=asked)["requests"]]
    assert categories == ["regression", "critical", "new-feature-fix", "docs", "release-only"]
    assert "exists already" in trunk.refusal("cut", "3.5")
    assert "from the trunk" in trunk.refusal("cut", "3.6")
    assert "no tag v3.5.0" in trunk.refusal("start", "3.5.1")
    assert "no branch release/3.6.x" in trunk.refusal("start", "3.6.1")


@pytest.mark.parametrize(
    "workflow",
    [
        "on:\n  push:\n    branches: [other, 'TRUNK']\n  pull_request:\n    branches: [main]\n",
        '"on":\r\n  push:\r\n    branches:\r\n    - "TRUNK"\r\n    - maintained\r\n',
        "on: {pull_request: {branches: [main]}, push: {branches: [TRUNK]}}\nname: main\n",
    ],
)
def test_ways_to_write_a_trigger(trunk, workflow):
    trunk.write("other.yml", workflow.replace("TRUNK", "main"))
    trunk.configure(workflows=["other.yml"], branch="release/{major}.{minor}")
    trunk.release("cut", "3.5")
    edited = (trunk.path / "other.yml").read_bytes().decode()
    assert edited == workflow.replace("TRUNK", "release/3.5")


def test_start_in_a_clone_that_has_only_the_remotes_branch(branch):
    branch.release("tag")
    branch.git("clone", "--branch", "main", ".", branch.home / "clone")
    clone = Repository(branch.home, "clone")
    clone.release("start", "3.5.1")
    assert clone.git("describe", "HEAD~") == "v3.5.0"
    assert "already at 3.5.1" in clone.refusal("start", "3.5.1")


def test_start_follows_the_branchs_settings(branch):
    branch.release("tag")
    branch.git("switch", "main")
    branch.write("new.yml", WORKFLOW)
    branch.configure(versions=SETTINGS["versions"][:1], workflows=["new.yml"])
    branch.release("start", "3.5.1")
    assert branch.read("package.py") == "__version__ = '3.5.1'\n"
    assert branch.json("check")["version"] == "3.5.1"


def test_bump(trunk):
    trunk.release("bump", "3.6.0")
    assert trunk.json("version")["version"] == f"3.6.0+git{trunk.head()[:8]}"
    assert "Nothing to change" in trunk.refusal("bump", "3.6.0", status=0)
    assert "not a version like 3.5.1" in trunk.refusal("bump", "3.6", status=2)
    trunk.release("cut", "3.6")
    assert "does not belong" in trunk.refusal("bump", "3.7.0")


def test_candidates_count_up(branch):
    branch.git("tag", "v3.5.0-rc9")
    assert "already v3.5.0-rc9" in branch.refusal("tag", "--rc")
    branch.release("publishing", "on")
    assert branch.release("tag", "--rc").stdout == "v3.5.0-rc10\n"
    branch.release("tag")
    assert "already released" in branch.refusal("tag")


def test_dry_runs_change_nothing(trunk):
    assert "Would" in trunk.refusal("cut", "3.5", "--dry-run", status=0)
    trunk.release("cut", "3.5")
    for words in (["bump", "3.5.2"], ["publishing", "on"], ["tag"]):
        assert "Would" in trunk.refusal(*words, "--dry-run", status=0)
    trunk.release("tag")
    assert "Would" in trunk.refusal("start", "3.5.1", "--dry-run", status=0)


CHANGING = [
    ["cut", "3.6"],
    ["start", "3.5.1"],
    ["pick", "main", "--category", "docs"],
    ["tag"],
    ["bump", "3.5.2"],
    ["publishing", "on"],
]


def test_a_dirty_tree(branch):
    branch.write("code", "unsaved work")
    for words in CHANGING:
        assert "uncommitted changes" in branch.refusal(*words)


def test_a_dirty_tree_is_neither_packaged_nor_published(packaged):
    packaged.write("code", "unsaved work")
    for name in ("package", "publish"):
        assert "uncommitted changes" in packaged.refusal(name)


def test_a_detached_head(branch):
    branch.git("switch", "--detach")
    for words in [*CHANGING, ["check"]]:
        assert "detached" in branch.refusal(*words)


def test_a_shallow_clone(branch):
    branch.git("clone", "--depth=1", branch.path.as_uri(), branch.home / "clone")
    clone = Repository(branch.home, "clone")
    for words in [*CHANGING[:4], ["check"], ["contains", "1"], ["notes", "HEAD", "HEAD"]]:
        assert "--unshallow" in clone.refusal(*words)


def test_unknown_refs_and_no_repository(branch):
    assert "'v9' is not a commit" in branch.refusal("notes", "v9", "HEAD")
    assert "'--all' is not a commit" in branch.refusal("contains", "--", "--all")
    assert "git repository" in Repository(branch.home, "plain").release("version", status=1).stderr


def test_an_interrupt_waits_for_a_step_that_has_begun(branch):
    branch.release("tag")
    branch.git("switch", "main")
    branch.signal_from_hook("post-checkout", "INT")
    done = branch.release("start", "3.5.1", status=-signal.SIGINT)
    assert done.stdout.startswith("# [v.3.5.1] Release Tracker\n")
    assert done.stderr.endswith("interrupted; nothing is left half done\n")
    assert branch.release("version").stdout == f"3.5.1+git{branch.head()[:8]}\n"


def test_a_cut_that_fails_leaves_nothing(trunk):
    trunk.configure(workflows=["code"])
    assert "does not list main" in trunk.refusal("cut", "3.5")
    trunk.configure()
    trunk.git("config", "user.useConfigOnly", "true")
    assert "who you are" in trunk.refusal("cut", "3.5")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"format": "1"}, "whole number"),
        ({"verisons": []}, 'unknown key "verisons"'),
        ({"versions": []}, 'needs "versions"'),
        ({"versions": [{"file": "../a", "pattern": "{version}"}]}, "plain paths"),
        ({"versions": [{"file": "a", "pattern": "{version}"}]}, "no such file"),
        ({"versions": [{"file": "code", "pattern": "v{version}"}]}, "nothing like"),
        ({"branch": "release"}, "{major} and {minor}"),
        ({"build": {"wheel": "make wheel"}}, "list of words"),
    ],
)
def test_bad_settings(trunk, settings, message):
    trunk.write("release.json", json.dumps(SETTINGS | settings))
    assert message in trunk.refusal("version")


BUILD = "import sys; open(sys.argv[1], 'w').write(repr(sys.argv[2:]))"


@pytest.fixture
def packaged(trunk):
    build = {
        kind: [sys.executable, "-ISc", BUILD, f"{{output}}/p-{{version}}.{kind}", "{release}"]
        for kind in ("whl", "conda")
    }
    trunk.write(".gitignore", "/dist/\n")
    trunk.configure(build=build, publish={"index": ["gh", "upload", "{version}", "{files:*.whl}"]})
    trunk.release("cut", "3.5")
    return trunk


def test_package(packaged):
    version = f"3.5.0+git{packaged.head()[:8]}"
    assert "Would run" in packaged.release("package", "--dry-run").stderr
    assert not (packaged.path / "dist").exists()
    assert len(packaged.release("package").stdout.splitlines()) == 3
    assert packaged.read(f"dist/{version}/p-{version}.conda") == "[]"
    assert "exists already" in packaged.refusal("package")
    assert "has whl, conda" in packaged.refusal("package", "deb", status=2)
    packaged.release("tag", "--rc")
    packaged.release("package", "whl", "--output", "a b/c")
    assert packaged.read("a b/c/p-3.5.0.whl") == "['--release']"
    checked = packaged.run("sh", "-c", "cd 'a b/c' && sha256sum --strict --check SHA256SUMS")
    assert checked.stdout == "p-3.5.0.whl: OK\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["false"], '"only" failed'),
        (["true"], "left no new file"),
        (["no-such-program"], "not installed"),
        (["touch", "{output}/p-3.4.0.whl"], "lacks the version"),
    ],
)
def test_a_bad_build_gives_no_packages(trunk, command, message):
    trunk.configure(build={"only": command})
    assert message in trunk.refusal("package", "--output", "out")
    assert not (trunk.path / "out").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_gives_no_packages(trunk, number):
    trunk.configure(build={"only": ["sh", "-c", f"kill -{number.value} $PPID"]})
    message = trunk.refusal("package", "--output", "out", status=-number)
    assert "interrupted; run it again" in message
    assert not (trunk.path / "out").exists()


def test_publish(packaged):
    assert "no version tag" in packaged.refusal("publish")
    packaged.release("tag", "--rc")
    assert "is a candidate" in packaged.refusal("publish")
    assert "Publishing is off" in packaged.release("tag").stderr
    packaged.release("package", "--output", "dist/old")
    assert "publishing is off in wheels.yml" in packaged.refusal("publish")

    packaged.git("tag", "--delete", "v3.5.0")
    packaged.release("publishing", "on")
    packaged.release("tag")
    assert "package` first" in packaged.refusal("publish")
    assert "not from this commit" in packaged.refusal("publish", "dist/old")
    packaged.release("package")
    packaged.release("package", "--output", "dist/other")
    packaged.write("dist/other/p-3.5.0.conda", "changed")
    assert "p-3.5.0.conda does not match" in packaged.refusal("publish", "dist/other")
    assert "Would run" in packaged.release("publish", "--dry-run").stderr
    assert not (packaged.tools / "calls").exists()

    packaged.gh_answers("upload", "done")
    packaged.release("publish")
    wheel = str(packaged.path / "dist/v3.5.0/p-3.5.0.whl")
    assert [call["words"] for call in packaged.gh_calls()] == [["upload", "3.5.0", wheel]]


def test_every_command_has_help(trunk):
    listing = trunk.release("--help").stdout.split("--help:\n")[1]
    names = [line.split()[0] for line in listing.splitlines()]
    assert len(names) == 13
    for name in names:
        assert trunk.release(name, "--help").stdout.startswith(f"usage: tilewright release {name} ")


def test_python_has_the_same_command(run_python):
    done = run_python("-m", "tilewright", "release", "requests", "-", stdin=request("#1", "#2", 4))
    assert done.stdout.split() == "docs trunk #1; release #2 1 request.".split()


def test_the_executable_replaces_none_of_the_librarys_functions(trunk):
    assert " tw_" not in trunk.run("nm", "--dynamic", "--defined-only", COMMAND).stdout
