#!/usr/bin/env bash
# Rebuilds the fixtures in the named folders, or in all of them.
# Usage: testdata/rebuild.sh [FOLDER...]
set -euo pipefail
cd "$(dirname "$0")"

if (($# == 0)); then
    for recipe in */recipe.sh; do
        set -- "$@" "${recipe%/recipe.sh}"
    done
fi

for folder; do
    folder=$(basename "$folder")
    if [[ ! -f $folder/recipe.sh ]]; then
        echo "rebuild.sh: there is no $folder/recipe.sh" >&2
        exit 2
    fi
    echo "rebuilding $folder"
    bash "$folder/recipe.sh"
done
