"""`tilewright release notes`."""

from release_support import URL


def make_history(repository):
    def dated(day):
        repository.environment["GIT_COMMITTER_DATE"] = f"2025-03-{day:02}T12:00:00Z"

    dated(1)
    old = repository.commit("Old (#1)")
    repository.git("tag", "v1.0.0")
    dated(10)
    repository.commit("Use <T> in *all* [places](x) (#30)")
    repository.git("switch", "--create", "topic")
    repository.commit("A part")
    repository.git("switch", "main")
    message = "Merge pull request #4 from a/topic\n\nA merged title"
    repository.git("merge", "--no-ff", "topic", "-m", message)
    repository.commit(f'Revert "Old (#1)" (#12)\n\nThis reverts commit {old}.')
    dated(20)
    rebased = repository.commit("# Not a heading")
    repository.git("tag", "v1.1.0")
    return rebased


def test_from_git_alone(trunk):
    rebased = make_history(trunk)
    assert trunk.release("notes", "v1.0.0", "v1.1.0").stdout.splitlines() == [
        "## Project v1.1.0",
        "",
        f"[Diff since v1.0.0]({URL}/compare/v1.0.0...v1.1.0)",
        "",
        "**Merged pull requests:**",
        "- A merged title (#4) (The Author)",
        '- Revert "Old (#1)" (#12) (The Author)',
        r"- Use \<T\> in \*all\* \[places\](x) (#30) (The Author)",
        "",
        "**Other commits:**",
        rf"- \# Not a heading ({rebased[:8]}) (The Author)",
    ]
    titles = [pull["title"] for pull in trunk.json("notes", "v1.0.0", "v1.1.0")["pull_requests"]]
    assert titles[1:] == ['Revert "Old (#1)"', "Use <T> in *all* [places](x)"]
    assert "name the earlier one first" in trunk.refusal("notes", "v1.1.0", "v1.0.0")


def test_only_handles_mention_people(trunk):
    trunk.environment["GIT_AUTHOR_NAME"] = "@someone"
    trunk.commit("Mend @jit (#5)")
    notes = trunk.release("notes", "HEAD~", "HEAD").stdout
    assert notes.endswith("- Mend @<!---->jit (#5) (@<!---->someone)\n")
    (entry,) = trunk.json("notes", "HEAD~", "HEAD")["pull_requests"]
    assert (entry["title"], entry["author"]) == ("Mend @jit", "@someone")


def pull(number, title, login, commit="0" * 40):
    author = {"login": login, "is_bot": login.startswith("app/")}
    return {"number": number, "title": title, "author": author, "mergeCommit": {"oid": commit}}


def test_with_github(trunk):
    rebased = make_history(trunk)
    assert "not logged in" in trunk.refusal("notes", "v1.0.0", "v1.1.0", "--gh")
    pulls = [
        pull(30, "Retitled", "app/updater"),
        pull(20, "Rebased", "a-user", rebased),
        pull(12, "By a deleted account", "app/"),
        pull(21, "Merged elsewhere", "a-user"),
    ]
    trunk.gh_answers("pr", pulls)
    trunk.gh_answers("issue", [{"number": 9, "title": "B\n<b>"}, {"number": 3, "title": "A"}])
    assert trunk.release("notes", "v1.0.0", "v1.1.0", "--gh").stdout.splitlines()[4:] == [
        "**Merged pull requests:**",
        "- A merged title (#4) (The Author)",
        "- By a deleted account (#12) (The Author)",
        "- Rebased (#20) (@a-user)",
        "- Retitled (#30) (@updater[bot])",
        "",
        "**Closed issues:**",
        "- A (#3)",
        r"- B \<b\> (#9)",
    ]
    assert "closed:2025-03-01T12:01:01Z..2025-03-20T12:01:00Z" in trunk.gh_calls()[-1]["words"]


def test_a_search_that_reaches_githubs_limit_is_split(trunk):
    make_history(trunk)
    issues = [{"number": number, "title": "A"} for number in range(1, 1201)]
    trunk.gh_answers("pr", [])
    trunk.gh_answers("issue", issues[:1000], issues[:600], issues[600:])
    assert len(trunk.json("notes", "v1.0.0", "v1.1.0", "--gh")["issues"]) == 1200
    assert [call["words"][5] for call in trunk.gh_calls()[-2:]] == [
        "closed:2025-03-01T12:01:01Z..2025-03-11T00:01:00Z",
        "closed:2025-03-11T00:01:01Z..2025-03-20T12:01:00Z",
    ]


def test_what_a_patch_release_had_is_not_new(branch):
    branch.git("cherry-pick", "-x", branch.land("Picked (#10)"))
    branch.land("Not picked (#11)")
    assert [pull["number"] for pull in branch.json("notes", "HEAD", "main")["pull_requests"]] == [
        11
    ]


def test_without_settings_the_remote_names_the_project(trunk):
    make_history(trunk)
    (trunk.path / "release.json").unlink()
    trunk.git("remote", "add", "origin", "https://user:secret@example.org/owner/Other.jl.git")
    notes = trunk.json("notes", "v1.0.0", "HEAD")
    assert notes["name"] == "Other.jl"
    assert notes["diff"] == f"https://example.org/owner/Other.jl/compare/v1.0.0...{trunk.head()}"
