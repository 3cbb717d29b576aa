"""Export the graphs that the commands run. Run it after any change to a default network."""

from intrinsicgan import IntrinsicGAN
from shadowgan import ShadowGAN
from unshade.modeling.export import export_graphs


def main() -> None:
    shadow, intrinsic = ShadowGAN.from_pretrained(), IntrinsicGAN.from_pretrained()
    side = shadow.config["size"]
    small = (side, 3)
    stages = {"predict": [small, (side, 1)], "refine": [(None, 3), small, small, small]}
    export_graphs(shadow, shadow.bundled, stages)  # type: ignore[arg-type]
    export_graphs(intrinsic, intrinsic.bundled, {"predict": [(None, 3)]})


if __name__ == "__main__":
    main()
