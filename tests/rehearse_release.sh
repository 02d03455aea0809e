#!/bin/sh
# Releases the last commit in a scratch clone with the command $1, and tries the packages.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
tilewright=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 EMAIL=nobody@example.org
export GIT_AUTHOR_NAME=Rehearsal GIT_COMMITTER_NAME=Rehearsal
git init --quiet --initial-branch=main "$work/clone"
cd "$work/clone"
git pull --quiet --no-tags "$checkout" HEAD

"$tilewright" release cut 99.1 >"$work/tracker.md"
"$tilewright" release tag --tracker "$work/tracker.md"
"$tilewright" release package
sh tests/packages.sh dist/v99.1.0
ls -l dist/v99.1.0
