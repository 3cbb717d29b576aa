"""Put a finished run's last averaged weights in their package: python recipes/bundle.py RUN.

A shadow run's best merit can come earlier, while it still changes more of what is lit.
"""

import sys
from pathlib import Path

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from unshade.training.checkpoint import Checkpoint

if __name__ == "__main__":
    saved = Checkpoint.read(Path(sys.argv[1]))
    model = (ShadowGAN if saved.task == "shadow" else IntrinsicGAN).from_pretrained()
    model.load_state_dict(saved.average)
    model.save_pretrained(model.bundled, half=True)
