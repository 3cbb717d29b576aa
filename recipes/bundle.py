"""Copy a finished shadow run into the package: python recipes/bundle.py RUN."""

import sys

from shadowgan import ShadowGAN

if __name__ == "__main__":
    model = ShadowGAN.from_pretrained(sys.argv[1])
    model.config["finish"] = True  # A run keeps the setting of the weights that it began from.
    model.save_pretrained(model.bundled, half=True)
