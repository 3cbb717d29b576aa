"""The training recipes."""

from unshade.training.task import Recipe

PRESETS = {
    "default": Recipe(
        model={"preset": "default"},
        steps=12_500,
        batch=16,
        sides=((0.0, 192), (0.8, 256)),
        rate=2e-3,
        optimizer="muon",
        schedule="linear",
        warmup=150,
        frozen_stages=2,
        ema=0.998,
        options={"synthesis": True, "perceptual": None, "critic_attention": True},
    ),
    "paper": Recipe(
        model={"preset": "paper"},
        steps=100_000,
        batch=1,
        sides=((0.0, 256),),
        rate=2e-3,
        optimizer="adam",
        schedule="tenths",
        adversarial=0.01,
        critic_rate=1e-3,
        options={"synthesis": False, "perceptual": "vgg19.tv_in1k", "critic_attention": True},
    ),
}
