#!/bin/sh
# Usage: run.sh FUZZER [LIBFUZZER OPTIONS]. The corpus and any findings are kept beside FUZZER.
set -eu

checkout=$(cd "$(dirname "$0")/../.." && pwd)
fuzzer=$1
shift
folder=$(dirname "$fuzzer")
rm -rf "$folder/seeds"
mkdir -p "$folder/seeds" "$folder/corpus" "$folder/findings"

# A case's source lies between its title and its expected outcome.
SEEDS="$folder/seeds" awk '
    /^=== / { seed = ENVIRON["SEEDS"] "/" ++count; next }
    /^---$/ { close(seed); seed = "" }
    seed    { print > seed }' "$checkout"/tests/front/*.txt

# Python's syntax is listed by hand, and the language's names are read from the sources.
{
    cat "$checkout/tools/fuzz/python.dict"
    {
        sed -n 's/^def \([a-z][a-z0-9_]*\)(.*/"\1"/p' "$checkout"/src/prelude/*.py
        grep -oh '"[a-z_][a-z0-9_.]\{1,30\}"' "$checkout"/src/front/*.c "$checkout"/src/base/dtype.c
    } | sort -u
} >"$folder/front.dict"

# One compilation may take 2 GiB before it is refused.
exec "$fuzzer" -dict="$folder/front.dict" -artifact_prefix="$folder/findings/" -max_len=2048 \
    -timeout=60 -rss_limit_mb=6144 -close_fd_mask=1 -print_final_stats=1 "$@" \
    "$folder/corpus" "$folder/seeds"
