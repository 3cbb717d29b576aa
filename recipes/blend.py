"""Move a shadow run's weights part of the way back to those that it began with.

Usage: python recipes/blend.py START RUN SHARE OUTPUT, where SHARE is the run's.
The blend keeps most of what the run learnt, and more of what it forgot (Wortsman et al., 2022).
"""

import sys

from safetensors.torch import load_file

from shadowgan import ShadowGAN


def main(start: str, run: str, share: str, output: str) -> None:
    model = ShadowGAN.from_pretrained(run)
    weights = model.state_dict()
    for name, before in load_file(f"{start}/model.safetensors").items():
        if before.is_floating_point():
            weights[name].lerp_(before.float(), 1 - float(share))
    model.save_pretrained(output, half=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
