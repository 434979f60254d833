#!/usr/bin/env bash
# Tracks each scene in a folder, scores those that have a gt/, and ends with one table.
#
#   examples/batch.sh SCENES OUT [OPTIONS OF mvtrack track]
#   examples/batch.sh scenes results --classes person
#   examples/batch.sh scenes results --detections {}/det      ({} stands for the scene's folder)
#
# A scene that fails is named and left out of the table, and the exit status is then 1.
# Run the same command again to resume.
set -uo pipefail
shopt -s nullglob
shopt -u patsub_replacement 2>/dev/null # an & in a scene's name stays an &

if (($# < 2)) || [[ ! -d $1 ]]; then
    echo "usage: $0 SCENES OUT [OPTIONS OF mvtrack track], where SCENES is a folder of scenes" >&2
    exit 2
fi
scenes=$1 out=$2
shift 2

# The options that scoring must share with tracking.
scoring=() previous=
for option in "$@"; do
    case $previous in --frames | --read-as) scoring+=("$previous" "$option") ;; esac
    case $option in --frames=* | --read-as=*) scoring+=("$option") ;; esac
    previous=$option
done

# Links to the scenes that passed, so that the table never holds an earlier run's result.
passed=$(mktemp -d) || exit 1
trap 'rm -rf "$passed"' EXIT
trap 'exit 130' INT
mkdir "$passed/truth" "$passed/results"

count=0 failed=()
for scene in "$scenes"/*/; do
    scene=${scene%/} name=${scene##*/}
    [[ $scene -ef $out ]] && continue
    count=$((count + 1))
    echo "== $name" >&2
    if ! mvtrack track "$scene" -o "$out/$name" "${@//\{\}/$scene}" >&2; then
        failed+=("$name")
    elif [[ -d $scene/gt ]]; then
        if mvtrack evaluate "$scene" "$out/$name" ${scoring[@]+"${scoring[@]}"} >/dev/null; then
            ln -s "$(realpath -- "$scene")" "$passed/truth/$name"
            ln -s "$(realpath -- "$out/$name")" "$passed/results/$name"
        else
            failed+=("$name")
        fi
    fi
done

if ((count == 0)); then
    echo "error: $scenes holds no scenes" >&2
    exit 2
fi
status=0
if [[ -n $(ls "$passed/truth") ]]; then
    mvtrack evaluate "$passed/truth" "$passed/results" --quiet ${scoring[@]+"${scoring[@]}"} || status=1
fi
if ((${#failed[@]})); then
    echo "${#failed[@]} of $count scenes failed: ${failed[*]}" >&2
    status=1
fi
exit $status
