"""Scratch repositories for the tests of `tilewright release`, cut off from the user's git setup."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
COMMAND = Path(os.environ.get("TILEWRIGHT_TEST_BUILD", ROOT / "build")) / "bin/tilewright"
BRANCH = "release/3.5.x"
URL = "https://example.org/owner/project"

SETTINGS = {
    "format": 1,
    "name": "Project",
    "url": URL,
    "versions": [
        {"file": "setup.py", "pattern": 'version="{version}"'},
        {"file": "package.py", "pattern": "__version__ = '{version}'"},
    ],
    "workflows": ["wheels.yml"],
    "publishing": [{"file": "wheels.yml", "pattern": "PUBLISH: {switch}"}],
}
WORKFLOW = """\
on:
  push:
    branches:
      - main  # the trunk
    tags: ["v*"]
  pull_request:
    branches: [main]
env:
  PUBLISH: true
"""
LINES = "".join(f"line {number}\n" for number in range(30))

# Logs each call, then prints the file named after its first argument, or fails if there is none.
STAND_IN = """\
import json, os, pathlib, sys
folder = pathlib.Path(__file__).parent
call = {"words": sys.argv[1:], "input": sys.stdin.read(), "repo": os.environ.get("GH_REPO")}
with open(folder / "calls", "a") as log:
    print(json.dumps(call), file=log)
answers = sorted(folder.glob(sys.argv[1] + "-*"))
if not answers:
    sys.exit("gh: not logged in")
print(answers[0].read_text())
answers[0].unlink()
"""


def request(trunk, release, category):
    return (
        f"Link to landed trunk PR (if applicable):\n* {trunk}\n\n"
        f"Link to release branch PR:\n* {release}\n\nCriteria Category:\n* {category}\n\n"
    )


class Repository:
    def __init__(self, home, name="work tree"):
        self.home = home
        self.path = home / name
        self.path.mkdir(exist_ok=True)
        self.tools = home / "tools"
        self.tools.mkdir(exist_ok=True)
        (self.tools / "gh").write_text(f"#!{sys.executable} -IS\n{STAND_IN}")
        (self.tools / "gh").chmod(0o755)
        self.environment = {
            "PATH": f"{self.tools}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "maintenance.auto",
            "GIT_CONFIG_VALUE_0": "false",
            "GIT_CEILING_DIRECTORIES": str(home),
            "GIT_AUTHOR_NAME": "The Author",
            "GIT_COMMITTER_NAME": "The Committer",
            "EMAIL": "nobody@example.org",
        }

    def run(self, *words, stdin="", status=0):
        done = subprocess.run(
            list(map(str, words)),
            cwd=self.path,
            env=self.environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert done.returncode == status, f"{words}:\n{done.stdout}{done.stderr}"
        return done

    def git(self, *words, status=0):
        return self.run("git", *words, status=status).stdout.strip()

    def release(self, *words, **options):
        return self.run(COMMAND, "release", *words, **options)

    def json(self, *words, **options):
        return json.loads(self.release(*words, "--json", **options).stdout)

    def refusal(self, *words, status=1, stdin=""):
        """The message of a command that must fail and change nothing."""
        before = self.state()
        message = self.release(*words, status=status, stdin=stdin).stderr
        assert self.state() == before
        return message

    def state(self):
        files = {path: path.read_bytes() for path in self.path.iterdir() if path.is_file()}
        own = sorted(path.name for path in self.path.glob(".git/*"))
        return self.git("show-ref", "--head"), self.read(".git/HEAD"), files, own

    def read(self, name):
        return (self.path / name).read_text()

    def write(self, name, text):
        (self.path / name).write_text(text, newline="")

    def commit(self, message, **files):
        """With no files, adds a new one."""
        for name, text in (files or {f"file{len(os.listdir(self.path))}": message}).items():
            self.write(name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.head()

    def land(self, message, **files):
        """Commits on the trunk, and comes back."""
        self.git("switch", "--quiet", "main")
        count = self.git("rev-list", "--count", "HEAD")
        commit = self.commit(message, **(files or {f"trunk{count}": message}))
        self.git("switch", "--quiet", "-")
        return commit

    def head(self):
        return self.git("rev-parse", "HEAD")

    def configure(self, **settings):
        return self.commit("Configure", **{"release.json": json.dumps(SETTINGS | settings)})

    def add_remote(self):
        self.git("init", "--quiet", "--bare", self.home / "remote.git")
        self.git("remote", "add", "origin", self.home / "remote.git")
        self.git("push", "--quiet", "--all", "origin")

    def signal_from_hook(self, name, signal):
        """Once. The hook's parent is git, whose parent is the tool."""
        hook = self.path / ".git/hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f'#!/bin/sh\nrm "$0"\nkill -{signal} $(cut -d" " -f4 /proc/$PPID/stat)\n')
        hook.chmod(0o755)

    def gh_answers(self, noun, *answers):
        for number, answer in enumerate(answers):
            text = answer if isinstance(answer, str) else json.dumps(answer)
            (self.tools / f"{noun}-{number}").write_text(text)

    def gh_calls(self):
        return [json.loads(line) for line in (self.tools / "calls").read_text().splitlines()]

    def answers(self, change):
        return {ref["name"]: ref["answer"] for ref in self.json("contains", change)["refs"]}
