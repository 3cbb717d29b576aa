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

sintel="$data/sintel,scenes=market"
tiles="terms=ambientCG's materials (CC0), from fabien-michel/sweethome3d-textures-ambientcg."
pictures=("$data/photos,weight=2.5,$photos" "$data/textures,weight=1.5,$textures" "$data/tiles,weight=2,$tiles")

# The teacher sees true layers alone. With real photos' losses too, it did no better than its student.
[ -d "$data/layers" ] || python "$root/recipes/label.py" --task intrinsic \
    --init "$(weights_of intrinsic 5bf74fa)" --output "$data/layers" \
    --data "$data/renders,weight=10" "$sintel,weight=0.7" "$data/mit,weight=0.9" "${pictures[@]}" \
    --photos "$data"/{bsds500,imagenet}

twins="Their shadow-free twins are from shadowgan remove."
srd="terms=SRD: Qu, Tian, He, Tang and Lau, CVPR 2017. No licence stated."
everyday="terms=Photos and masks from SBU's test set: Vicente, Hou, Yu, Hoai and Samaras, ECCV 2016. No licence stated. $twins"
labelled="terms=Photos from ImageNet and BSDS500 (Arbelaez, Maire, Fowlkes and Malik), both on research terms, and from Mrudul2006/SVNIT-shadow-removal on GitHub (no licence stated). Their masks are model-labelled. $twins"
layers() { echo "$data/layers/$1,labels=model,weight=$2,terms=Model-labelled. $3"; }

train intrinsic --data "$data/renders,weight=6.5,$renders" "$sintel,weight=0.9" "$data/mit,weight=1.3" \
    "$(layers imagenet 1.3 "ImageNet photos, from EliSchwartz/imagenet-sample-images. Research terms.")" \
    "$(layers bsds500 0.6 "BSDS500: Arbelaez, Maire, Fowlkes and Malik. Research terms.")" \
    "$data/SRD,weight=2,$srd" \
    "$data/everyday-twins,weight=1.3,$everyday" \
    "$data/labelled-twins,weight=0.6,$labelled" "${pictures[@]}" \
    --init "$(weights_of intrinsic 61b6a83)" --steps 5200 --size 224 --rate 1.2e-3 \
    --train-batch-norm --adversarial 0 --validation 0 --threads 1 --save-every 400 --resume "$@"
