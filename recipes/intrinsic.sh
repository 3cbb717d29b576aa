#!/usr/bin/env bash
# Trains the bundled intrinsic weights: recipes/intrinsic.sh DATA [more options of train.py]
# docs/training.md says what DATA holds. Run it again to resume.
set -euo pipefail
data=$1
shift
root=$(dirname "$0")/..
source "$root/recipes/common.sh"

[ -d "$data/tiles" ] || python "$root/recipes/tiles.py" "$data"/{tiles,ambientcg}
twins() { python "$root/recipes/twins.py" --model "$(weights_of shadow 5bf74fa)" "$@"; }
twins "$data/everyday-twins" "$data/everyday/train"
twins "$data/labelled-twins" "$data"/labelled/{indoor,bsds500,imagenet}

twins="Their shadow-free twins are from shadowgan remove."
srd="terms=SRD: Qu, Tian, He, Tang and Lau, CVPR 2017. No licence stated."
everyday="terms=Photos and masks from SBU's test set: Vicente, Hou, Yu, Hoai and Samaras, ECCV 2016. No licence stated. $twins"
labelled="terms=Photos from ImageNet and BSDS500 (Arbelaez, Maire, Fowlkes and Malik), both on research terms, and from Mrudul2006/SVNIT-shadow-removal on GitHub (no licence stated). Their masks are model-labelled. $twins"

train intrinsic --data "$data/renders,weight=6,$renders" \
    "$data/sintel,scenes=market,weight=0.7" \
    "$data/mit,weight=0.9" \
    "$data/SRD,weight=2,$srd" \
    "$data/everyday-twins,weight=1.5,$everyday" \
    "$data/labelled-twins,weight=0.8,$labelled" \
    "$data/photos,weight=2.5,$photos" \
    "$data/textures,weight=1.5,$textures" \
    "$data/tiles,weight=2,terms=ambientCG's materials (CC0), from fabien-michel/sweethome3d-textures-ambientcg." \
    --init "$(weights_of intrinsic 4c9e47b)" --steps 2500 --size 224 --rate 1.2e-3 \
    --train-batch-norm --adversarial 0 --validation 0 --threads 1 --save-every 250 --resume "$@"
