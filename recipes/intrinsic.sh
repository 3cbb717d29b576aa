#!/usr/bin/env bash
# Trains the bundled intrinsic weights: recipes/intrinsic.sh DATA [more options of train.py]
# docs/training.md says what DATA holds. Run it again to resume.
set -euo pipefail
data=$1
shift
root=$(dirname "$0")/..

[ -d "$data/furniture" ] || python "$root/recipes/pictures.py" "$data"
intrinsicgan render -o "$data/renders" --count 160 \
    --rooms "$data"/scenes/{classroom,living-room,staircase}/scene.xml \
    --furniture "$data"/furniture/*.sh3f
python "$root/recipes/twins.py" "$data/everyday-twins" "$data/everyday/train"
python "$root/recipes/twins.py" "$data/labelled-twins" "$data"/labelled/{indoor,bsds500,imagenet}

task=intrinsic
source "$root/recipes/common.sh"

twins="Their shadow-free twins are from shadowgan remove."
renders="terms=Made by intrinsicgan render, with Sweet Home 3D models by Scopia, Reallusion, Kator Legaz and Blend Swap's artists (CC BY 3.0 or CC0), and rooms by Wig42 and NovaZeeke (CC BY 3.0) from Benedikt Bitterli's rendering resources."
srd="terms=SRD: Qu, Tian, He, Tang and Lau, CVPR 2017. No licence stated."
everyday="terms=Photos and masks from SBU's test set: Vicente, Hou, Yu, Hoai and Samaras, ECCV 2016. No licence stated. $twins"
labelled="terms=Photos from ImageNet and BSDS500 (Arbelaez, Maire, Fowlkes and Malik), both on research terms, and from Mrudul2006/SVNIT-shadow-removal on GitHub (no licence stated). Their masks are model-labelled. $twins"

train() {
    accelerate launch --mixed_precision bf16 --dynamo_backend inductor "$root/train.py" intrinsic \
        --data "$data/renders,weight=6.2,$renders" \
        "$data/sintel,scenes=market,weight=0.6" \
        "$data/mit,weight=1.1" \
        "$data/SRD,weight=1,$srd" \
        "$data/everyday-twins,weight=1.3,$everyday" \
        "$data/labelled-twins,weight=0.8,$labelled" \
        "$data/photos,weight=1.5,$photos" \
        "$data/textures,weight=2.5,$textures" \
        --size 224 --rate 1.2e-3 --adversarial 0 --validation 0 \
        --threads 1 --save-every 100 --resume "$@"
}

# The first stage restores the contrast that the starting albedo lacks. The second gives part of it
# back, for sharper shading.
train --init "$start" --steps 500 --kept-contrast 0.68 "$@" --output "$data/first-stage"
train --init "$data/first-stage" --steps 434 --seed 1 "$@"
