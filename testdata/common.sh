# shellcheck shell=bash
# Sourced by each folder's recipe.sh:
#
#     # shellcheck source=testdata/common.sh
#     . "$(dirname "$0")/../common.sh"
#
# It leaves the recipe in a temporary directory that holds a copy of the
# folder's sources, and removes that directory on exit.
#
#   $FOLDER   the folder's name
#   $HERE     the folder's absolute path, where results go
#   $BUILD    the temporary directory
#   $MAP      a gcc or clang flag that makes $BUILD read /src/$FOLDER

set -euo pipefail
export LC_ALL=C
export PATH="${LLVM_BIN:-/usr/lib/llvm-22/bin}:$PATH"
unset DEBUGINFOD_URLS
ulimit -c 0

HERE=$(cd "$(dirname "$0")" && pwd -P)
FOLDER=$(basename "$HERE")
BUILD=$(cd "$(mktemp -d /tmp/tmp.XXXXXXXXXX)" && pwd -P)
# shellcheck disable=SC2034 # used by the recipes
MAP="-ffile-prefix-map=$BUILD=/src/$FOLDER"
trap 'rm -rf "$BUILD"' EXIT

(cd "$HERE" && find . -type f -regextype posix-extended \
    -regex '.*\.(c|h|cc|cpp|rs|f90|s|S|ld|def|java|go|zig)' \
    -exec cp --parents -t "$BUILD" {} +)
cd "$BUILD"

# need TOOL...: stops unless every tool is installed.
need() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || {
            echo "$FOLDER: $tool is not installed" >&2
            exit 1
        }
    done
}

# scrub: copies standard input, with the build directory shown as /ci/build.
scrub() {
    sed "s|$BUILD|/ci/build|g"
}

# keep FILE...: copies files to the same relative paths in the folder.
keep() {
    local file
    for file; do
        install -D -m 644 "$file" "$HERE/$file"
    done
}

# keep_log FILE...: as keep, through scrub.
keep_log() {
    local file
    for file; do
        mkdir -p "$(dirname "$HERE/$file")"
        scrub <"$file" >"$HERE/$file"
    done
}

# check_clean: stops if a file in the folder tells of the machine that built it.
check_clean() {
    local host patterns=(-e '/tmp/tmp\.' -e "$HERE" -e "${HOME:-/root}/")
    host=$(uname -n)
    # A very short name would match machine code by chance.
    if ((${#host} > 5)); then patterns+=(-e "$host"); fi
    if grep -ral "${patterns[@]}" "$HERE" >&2; then
        echo "$FOLDER: the files above hold a path or name of this machine" >&2
        exit 1
    fi
}
