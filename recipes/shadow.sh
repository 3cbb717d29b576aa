#!/usr/bin/env bash
# Trains the bundled shadow weights: recipes/shadow.sh DATA [more options of train.py]
set -euo pipefail
data=$1
shift
root=$(dirname "$0")/..
source "$root/recipes/common.sh"

[ -d "$data/faces" ] || python "$root/recipes/faces.py" "$data"/{faces,imagenet,bsds500,photos}

stamps="terms=Tux Paint stamps, by Bill Kendrick and contributors (GPL 2)."
sbu="terms=SBU's test set, labelled by its authors: Vicente, Hou, Yu, Hoai and Samaras, ECCV 2016. No licence stated."
earlier=$(weights_of shadow 6dcc39b)
objects=("$data/objects,kind=objects,$stamps" "$data/vehicles,kind=objects,weight=0.25,$stamps")

[ -d "$data/labelled" ] || python "$root/recipes/label.py" \
    --init "$earlier" --output "$data/labelled" \
    --data "$data/SRD" "$data/everyday,kind=masks" "$data/photos,kind=photos,weight=0.7" "${objects[@]}" \
    --photos "$data"/{indoor,bsds500,imagenet,faces}
python "$root/recipes/review.py" "$data/labelled"
python "$root/recipes/twins.py" "$data"/{everyday-drafts,everyday/train} --least 0 --model "$earlier"

labelled() { echo "$data/labelled/$1,kind=masks,labels=model,weight=$2,terms=Model-labelled. $3"; }
train shadow --data "$data/SRD" "$data/everyday,kind=masks,weight=0.5,$sbu" \
    "$data/everyday-drafts,kind=masks,target=shadow_free,labels=model,weight=0.5,terms=The same photos and masks, with model-made targets." \
    "$data/renders,kind=renders,$renders" \
    "$(labelled imagenet 0.42 "ImageNet photos, from EliSchwartz/imagenet-sample-images. Research terms.")" \
    "$(labelled bsds500 0.2 "BSDS500: Arbelaez, Maire, Fowlkes and Malik. Research terms.")" \
    "$(labelled indoor 0.06 "From Mrudul2006/SVNIT-shadow-removal. No licence stated.")" \
    "$(labelled faces 0.16 "Crops of the ImageNet, BSDS500 and Debian photos.")" \
    "$data/photos,kind=photos,weight=0.5,$photos" \
    "$data/textures,kind=photos,weight=0.2,$textures" "${objects[@]}" \
    --init "$earlier" --rate 4e-4 --steps 1763 --size 256 --batch-size 12 --validation 0.04 \
    --train-batch-norm --save-every 500 --resume "$@"
