"""tools/public_names.py, on a miniature of this project."""

import sys

from release_support import ROOT

FILES = {
    ".gitignore": "/build/\n",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.20)
project(tilewright VERSION 1.2.0 LANGUAGES NONE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(COPY tilewright DESTINATION bin)
execute_process(COMMAND cc -shared ${PROJECT_SOURCE_DIR}/library.c
                        -o ${PROJECT_BINARY_DIR}/lib/libtilewright.so)
""",
    "library.c": "void tw_open(void) {}\nvoid tw_shut(void) {}\n",
    "include/api.h": "/* Once tw_shut_all. */\nenum { TW_OPEN, TW_SHUT };\n",
    "tilewright": """\
#!/bin/sh
case $1 in
--help) printf 'usage: tilewright\\n\\ncommands:\\n  door  works it\\n' ;;
door) printf 'usage: door\\n\\noptions:\\n  -s, --shut  unlike --shut-all\\n' ;;
esac
""",
    "python/tilewright/__init__.py": "from os import sync as shut_imported\n_shut = 0\n",
    "python/tilewright/__main__.py": "print('usage: python -m tilewright [--shut]')\n",
    "python/tilewright/doors.py": "class Door:\n    def shut(self): ...\n",
}


def test_names_may_come_but_not_go(trunk):
    def check(status, change=lambda text: text):
        for name, text in FILES.items():
            (trunk.path / name).parent.mkdir(parents=True, exist_ok=True)
            trunk.write(name, change(text))
        (trunk.path / "tilewright").chmod(0o755)
        (trunk.path / "build/bin/tilewright").unlink(missing_ok=True)
        trunk.run("cmake", "-G", "Ninja", "-B", "build")
        done = trunk.run(sys.executable, ROOT / "tools/public_names.py", "build", status=status)
        return done.stdout + done.stderr

    trunk.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    trunk.git("tag", "v1.2.0-rc1")
    trunk.git("tag", "v1.3.0")
    assert "no release tag" in check(0)
    trunk.commit("Release")
    trunk.git("tag", "v1.2.1")
    assert "of v1.2.1 remain; 1 are new" in check(0, lambda text: text.replace(" };", ", TW_A };"))
    report = check(1, lambda text: text.replace("shut", "close").replace("SHUT", "CLOSE"))
    assert [line.strip() for line in report.splitlines()[1:]] == [
        "C name TW_SHUT",
        "C symbol tw_shut",
        "Python name tilewright.doors.Door.shut",
        "flag python -m tilewright --shut",
        "flag tilewright door --shut",
    ]
