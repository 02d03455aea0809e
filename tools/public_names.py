"""Fails if a public C name, Python name or command flag has gone since the last release.

Run it at the top of a checkout, with the folder of a finished build. It builds the last release in
there, once, and asks both builds what they offer.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

LIST_PYTHON_NAMES = Path(__file__).with_name("python_names.py")


def output_of(*words: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def c_names(source: Path, build: Path) -> set[str]:
    listing = output_of("nm", "--dynamic", "--defined-only", build / "lib/libtilewright.so")
    names = {f"C symbol {line.split()[-1]}" for line in listing.splitlines()}
    for header in (source / "include").rglob("*.h"):
        names.add(f"C header {header.relative_to(source / 'include')}")
        code = re.sub(r"/\*.*?\*/", "", header.read_text(encoding="utf-8"), flags=re.DOTALL)
        names |= {f"C name {name}" for name in re.findall(r"\b(?:tw|TW)_\w+", code)}
    return names


def command_names(program: list[str | Path], label: str, folder: Path) -> set[str]:
    """The command, its flags, and the same for each subcommand that its --help lists."""
    text = output_of(*program, "--help", folder=folder)
    usage = text.partition("\n\n")[0]
    options = re.findall(r"^ {2,6}((?:-\w, )?-\S+)", text, flags=re.MULTILINE)
    flags = re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", " ".join([usage, *options]))
    names = {f"command {label}", *(f"flag {label} {flag}" for flag in flags)}
    listing = text.partition("\ncommands")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w[\w-]*)", listing, flags=re.MULTILINE):
        names |= command_names([*program, name], f"{label} {name}", folder)
    return names


def public_names(source: Path, build: Path) -> set[str]:
    packages = source / "python"
    in_python = output_of(sys.executable, LIST_PYTHON_NAMES, packages).split()
    return (
        c_names(source, build)
        | {f"Python name {name}" for name in in_python}
        | command_names([build / "bin/tilewright"], "tilewright", source)
        | command_names([sys.executable, "-m", "tilewright"], "python -m tilewright", packages)
    )


def last_release() -> str | None:
    """The trunk never holds a release's commit, so this goes by number and not by ancestry."""
    project = Path("CMakeLists.txt").read_text(encoding="utf-8")
    series = re.findall(r"project\(tilewright VERSION (\d+)\.(\d+)", project)[0]
    tags = re.findall(r"^v(\d+)\.(\d+)\.(\d+)$", output_of("git", "tag", "--no-column"), re.M)
    versions = [tuple(map(int, tag)) for tag in tags]
    earlier = [version for version in versions if version[:2] <= tuple(map(int, series))]
    return "v{}.{}.{}".format(*max(earlier)) if earlier else None


def built_release(tag: str, build: Path) -> Path:
    source = build / "releases" / output_of("git", "rev-parse", f"{tag}^{{commit}}").strip()
    if not (source / "finished").exists():
        source.mkdir(parents=True, exist_ok=True)
        output_of("git", "archive", "--output", source / "source.tar", tag)
        output_of("tar", "-xf", "source.tar", folder=source)
        options = ["-DCMAKE_BUILD_TYPE=Debug", "-DTILEWRIGHT_TESTS=OFF"]
        python = f"-DPython_EXECUTABLE={sys.executable}"
        output_of("cmake", "-G", "Ninja", "-B", "build", *options, python, folder=source)
        output_of("cmake", "--build", "build", folder=source)
        (source / "finished").touch()
    return source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()
    now = public_names(Path.cwd(), build)
    tag = last_release()
    if tag is None:
        print(f"{len(now)} public names, and no release tag in this clone to compare them with.")
        return
    release = built_release(tag, build)
    before = public_names(release, release / "build")
    if before - now:
        sys.exit(
            "\n  ".join([f"These were public in {tag}, and have gone:", *sorted(before - now)])
        )
    print(f"All {len(before)} public names of {tag} remain; {len(now - before)} are new.")


if __name__ == "__main__":
    main()
