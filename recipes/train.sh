#!/usr/bin/env bash
# Trains the bundled weights: recipes/train.sh {shadow,intrinsic} DATA [more options of train.py]
# docs/training.md says what DATA holds. Run it again to resume.
set -euo pipefail
task=$1 data=$2
shift 2
root=$(dirname "$0")/..

[ -d "$data/vehicles" ] || python "$root/recipes/pictures.py" "$data"
intrinsicgan render -o "$data/renders" --rooms "$data"/scenes/*/scene.xml

renders="terms=Made by intrinsicgan render. One in five shows a room by Wig42 or NovaZeeke (CC BY 3.0), from Benedikt Bitterli's rendering resources."
photos="terms=Photos and paintings from GCompris and the MATE and Lomiri wallpapers. Debian's packages name each author and licence: public domain, Creative Commons or GPL."
stamps="terms=Tux Paint stamps, by Bill Kendrick and contributors (GPL 2)."

case $task in
shadow)
    # It goes on from the weights of version 0.1.0, whose own command is in that commit's manual.
    mkdir -p "$data/start"
    git -C "$root" archive 52094f7:shadowgan/weights | tar -x -C "$data/start"
    options=(--init "$data/start" --rate 1.5e-3 --seed 1 --data "$data/SRD"
        "$data/photos,kind=photos,weight=0.8,$photos"
        "$data/renders,kind=photos,image=shadowless,weight=0.15,$renders"
        "$data/objects,kind=objects,$stamps"
        "$data/vehicles,kind=objects,weight=0.25,$stamps")
    ;;
intrinsic)
    options=(--data "$data/renders,weight=10,$renders"
        "$data/sintel,scenes=market,weight=0.7" "$data/mit,weight=0.8"
        "$data/SRD,weight=1.1,terms=SRD: Qu, Tian, He, Tang and Lau, CVPR 2017. No licence stated."
        "$data/photos,weight=1.3,$photos")
    ;;
esac
exec accelerate launch --mixed_precision bf16 "$root/train.py" "$task" "${options[@]}" \
    --threads 1 --save-every 1000 --resume "$@"
