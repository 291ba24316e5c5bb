#!/usr/bin/env bash
# Usage: replay.sh PROGRAM TARGET
# Gives the program its corpus, and each input that once showed a fault.
set -euo pipefail
shopt -s nullglob
here=$(dirname "$0") folder=$(mktemp --directory)
trap 'rm -rf "$folder"' EXIT

mkdir "$folder/corpus"
tar --extract --file "$here/corpus/$2.tar.xz" --directory "$folder/corpus"
UBSAN_OPTIONS=print_stacktrace=1 "$1" "$here/faults/$2"-* "$folder/corpus"/* 2>"$folder/log" || {
    # All but the last of the inputs' names are of no interest.
    awk -v names="^($folder|$here)/" '$0 ~ names && !/: / { last = $0; next }
        { print } END { print "The last input was " last }' "$folder/log"
    exit 1
}
