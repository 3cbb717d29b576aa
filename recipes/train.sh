#!/usr/bin/env bash
# Trains the bundled weights: recipes/train.sh {shadow,intrinsic} DATA [more options of train.py]
# docs/training.md says what DATA holds. Run it again to resume.
case ${1-} in
shadow | intrinsic) exec "$(dirname "$0")/$1.sh" "${@:2}" ;;
*) echo "the task must be shadow or intrinsic" >&2 && exit 2 ;;
esac
