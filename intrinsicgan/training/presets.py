"""The training recipes."""

from unshade.training.task import Recipe

PRESETS = {
    "default": Recipe(
        model={"preset": "default"},
        steps=12_000,
        batch=14,
        sides=((0.0, 160), (0.6, 192), (0.82, 256)),
        rate=2e-3,
        optimizer="muon",
        schedule="linear",
        warmup=150,
        frozen_stages=2,
        ema=0.998,
        late_losses={"colour": 7_000},
        adversarial=1e-4,
        critic_start=400,
    ),
    "paper": Recipe(
        model={"preset": "paper", "size": 1024},
        steps=8_000,
        batch=5,
        sides=((0.0, 250),),
        rate=1e-4,
        optimizer="adam",
        schedule="hundredth",
        adversarial=1e-4,
        critic_start=400,
        critic_updates=3,
    ),
}
