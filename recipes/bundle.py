"""Copy a finished run's weights into their package: python recipes/bundle.py RUN."""

import json
import sys
from pathlib import Path

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN

if __name__ == "__main__":
    task = json.loads(Path(sys.argv[1], "config.json").read_bytes())["task"]
    model = (ShadowGAN if task == "shadow" else IntrinsicGAN).from_pretrained(sys.argv[1])
    model.save_pretrained(model.bundled, half=True)
