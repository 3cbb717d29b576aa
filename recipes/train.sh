#!/usr/bin/env bash
# Trains the bundled weights: recipes/train.sh {shadow,intrinsic} DATA [more options of train.py]
# docs/training.md says what DATA holds. Run it again to resume.
set -euo pipefail
task=$1 data=$2
shift 2
root=$(dirname "$0")/..
earlier=52e24a6

case $task in
shadow) ;;
intrinsic)
    # These weights come from that commit's examples, which were plainer than today's.
    mkdir -p "$data/code"
    git -C "$root" archive $earlier | tar -x -C "$data/code"
    PYTHONPATH=$data/code exec "$data/code/recipes/train.sh" intrinsic "$data" "$@"
    ;;
*) echo "the task must be shadow or intrinsic" >&2 && exit 2 ;;
esac

[ -d "$data/furniture" ] || python "$root/recipes/pictures.py" "$data"
intrinsicgan render -o "$data/furnished" --count 2880 \
    --rooms "$data"/scenes/*/scene.xml --furniture "$data"/furniture/*.sh3f

# It goes on from the weights of the earlier commit, whose own recipe is in it.
start=$data/start-shadow
mkdir -p "$start"
git -C "$root" archive $earlier:shadowgan/weights | tar -x -C "$start"

renders="terms=Made by intrinsicgan render, with Sweet Home 3D models by Scopia, Reallusion, Kator Legaz and Blend Swap's artists (CC BY 3.0 or CC0), and rooms by Wig42 and NovaZeeke (CC BY 3.0) from Benedikt Bitterli's rendering resources."
photos="terms=Photos and paintings from GCompris and the MATE and Lomiri wallpapers. Debian's packages name each author and licence: public domain, Creative Commons or GPL."
textures="terms=SuperTuxKart's textures. Debian's package names each author and licence, mostly CC BY-SA."
stamps="terms=Tux Paint stamps, by Bill Kendrick and contributors (GPL 2)."

accelerate launch --mixed_precision bf16 "$root/train.py" shadow --data "$data/SRD" \
    "$data/photos,kind=photos,weight=0.7,$photos" \
    "$data/textures,kind=photos,weight=0.4,$textures" \
    "$data/furnished,kind=renders,$renders" \
    "$data/objects,kind=objects,$stamps" \
    "$data/vehicles,kind=objects,weight=0.25,$stamps" \
    --init "$start" --steps 3014 --size 192 --rate 7e-4 --seed 2 \
    --threads 1 --save-every 700 --resume "$@"

output=runs/shadow-default
for word; do
    case ${last-}=$word in --output=*) output=$word ;; *=--output=*) output=${word#*=} ;; esac
    last=$word
done
python "$root/recipes/blend.py" "$start" "$output" 0.65 "$output/blended"
