# What both recipes share. They source it once `task`, `data` and `root` are set.

# Each goes on from the previous release's weights, whose card says how they were made.
start=$data/start-$task
mkdir -p "$start"
git -C "$root" archive "4c9e47b:${task}gan/weights" | tar -x -C "$start"

photos="terms=Photos and paintings from GCompris and the MATE and Lomiri wallpapers. Debian's packages name each author and licence: public domain, Creative Commons or GPL."
textures="terms=SuperTuxKart's textures. Debian's package names each author and licence, mostly CC BY-SA."
