import json
import shutil

import pytest
from release_support import LINES, SETTINGS, WORKFLOW, Repository


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    home = tmp_path_factory.mktemp("templates")
    repository = Repository(home, "branch")
    repository.git("init", "--quiet", "--template=", "--initial-branch=main")
    files = {
        "release.json": json.dumps(SETTINGS),
        "setup.py": 'setup(version="3.4.0", min_version="1.0.0")\n',
        "package.py": "__version__ = '3.4.0'\r\n",
        "wheels.yml": WORKFLOW,
        "code": LINES,
    }
    repository.commit("Begin", **files)
    shutil.copytree(repository.path, home / "trunk")
    repository.release("cut", "3.5")
    return home


def copy_of(template, home):
    repository = Repository(home)
    shutil.copytree(template, repository.path, dirs_exist_ok=True)
    repository.git("update-index", "--refresh")
    return repository


@pytest.fixture
def trunk(templates, tmp_path):
    """A project on its trunk, at version 3.4.0."""
    return copy_of(templates / "trunk", tmp_path)


@pytest.fixture
def branch(templates, tmp_path):
    """The same project, on its newly cut branch for 3.5."""
    return copy_of(templates / "branch", tmp_path)
