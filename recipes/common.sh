# What both recipes share. They source it once `data` and `root` are set.

# weights_of TASK COMMIT: a folder with the weights bundled then. Their card says how they were made.
weights_of() {
    mkdir -p "$data/$1-$2"
    git -C "$root" archive "$2:$1gan/weights" | tar -x -C "$data/$1-$2"
    echo "$data/$1-$2"
}

train() {
    accelerate launch --dynamo_backend inductor "$root/train.py" "$@"
}

[ -d "$data/furniture" ] || python "$root/recipes/pictures.py" "$data"
intrinsicgan render -o "$data/renders" --count 480 \
    --rooms "$data"/scenes/{classroom,living-room,staircase}/scene.xml \
    --furniture "$data"/furniture/*.sh3f

renders="terms=Made by intrinsicgan render, with Sweet Home 3D models by Scopia, Reallusion, Kator Legaz and Blend Swap's artists (CC BY 3.0 or CC0), and rooms by Wig42 and NovaZeeke (CC BY 3.0) from Benedikt Bitterli's rendering resources."
photos="terms=Photos and paintings from GCompris and the MATE and Lomiri wallpapers. Debian's packages name each author and licence: public domain, Creative Commons or GPL."
textures="terms=SuperTuxKart's textures. Debian's package names each author and licence, mostly CC BY-SA."
