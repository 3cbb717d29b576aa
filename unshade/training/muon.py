"""timm's Muon optimizer, at a usable speed on any CPU."""

from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from timm.optim import muon


class CpuMuon(muon.Muon):
    """Orthogonalises in float32. timm has no setting for it, and most CPUs emulate its bfloat16."""

    def step(self, closure: Any = None) -> Any:
        in_float = partial(muon.zeropower_via_newtonschulz, dtype=torch.float32)
        with patch.object(muon, "zeropower_via_newtonschulz", in_float):
            return super().step(closure)
