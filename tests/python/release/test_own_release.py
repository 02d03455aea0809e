"""This project's release.json fits its files, and its packages take the tool's version."""

import json
import re
import shutil
import sys

from release_support import ROOT

ASK = "import version_rule; print(version_rule.source_version())"


def test_a_release_of_this_project(trunk):
    settings = json.loads((ROOT / "release.json").read_text())
    places = settings["versions"] + settings["publishing"]
    names = [*settings["workflows"], *(place["file"] for place in places)]
    for name in ["release.json", "packages/version_rule.py", *names]:
        (trunk.path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, trunk.path / name)
    # On a release branch, the workflows have been pointed at it already.
    for name in settings["workflows"]:
        trunk.write(name, re.sub(r"release/\d+\.\d+\.x", "main", trunk.read(name)))
    trunk.commit("Take the project's files")
    trunk.environment |= {"PYTHONPATH": "packages", "PYTHONDONTWRITEBYTECODE": "1"}

    def agreed_version():
        version = trunk.release("version").stdout
        assert trunk.run(sys.executable, "-c", ASK).stdout == version
        return version.strip()

    trunk.release("cut", "99.1")
    assert agreed_version() == f"99.1.0+git{trunk.head()[:8]}"
    trunk.release("tag", "--rc")
    assert agreed_version() == "99.1.0"
    trunk.release("publishing", "on")
    assert "  PUBLISH: true\n" in trunk.read(".github/workflows/packages.yml")
    assert agreed_version() == f"99.1.0+git{trunk.head()[:8]}"
    trunk.release("tag")
    assert agreed_version() == "99.1.0"
    assert trunk.release("package", "--dry-run").stderr.count(" --release\n") == 4
