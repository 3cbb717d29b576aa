"""The base of both models: strict loading from, and saving to, Hub-format folders."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from huggingface_hub import ModelCard, PyTorchModelHubMixin, snapshot_download
from huggingface_hub.errors import HFValidationError, HTTPError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from unshade.errors import ModelError
from unshade.files import atomic
from unshade.modeling.predictor import CARD, CONFIG, FILES, WEIGHTS

FORMAT_VERSION = 5


class HubModel(nn.Module, PyTorchModelHubMixin):
    """A model whose constructor arguments are its config, and whose card travels with it."""

    task: ClassVar[str]
    bundled: ClassVar[Path]
    """The folder of the weights that come with the package."""
    summary: ClassVar[str]
    usage: ClassVar[str]
    """A sentence and a snippet for model cards."""
    config_keys: ClassVar[frozenset[str]]
    added_keys: ClassVar[Mapping[str, tuple[int, Any]]] = {}
    """The format version that brought each later key, and its value in models from before."""
    added_layers: ClassVar[Mapping[str, int]] = {}
    """The format version that brought each later layer. Until it is trained, it changes nothing."""

    def __init__(self, **config: Any) -> None:
        super().__init__()
        self.config = config
        self.card = ""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls,
        pretrained_model_name_or_path: str | os.PathLike[str] | None = None,
        *,
        device: str | torch.device = "cpu",
        **download: Any,
    ) -> Self:
        """Load the bundled weights, a folder or a Hub id, ready for inference on `device`.

        "auto" is CUDA or MPS when present. Other arguments, such as `revision` and `token`,
        go to `snapshot_download`.
        """
        source = pretrained_model_name_or_path or cls.bundled
        folder = _locate(source, download)
        try:
            config, version = cls._read_config(folder)
            with torch.random.fork_rng(devices=[]):  # Layers added since must open alike each time.
                torch.default_generator.manual_seed(0)
                model = cls(**config)
            _load_weights(model, model.upgraded(load_file(folder / WEIGHTS), version))
            model.card = _read_card(folder / CARD)
        except FileNotFoundError as error:
            missing = WEIGHTS if (folder / CONFIG).exists() else CONFIG
            raise ModelError(f"{source} is not a saved model: it has no {missing}") from error
        except (OSError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
            raise ModelError(f"cannot load {source}: {error}") from error
        return model.to(_usable(device), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def since(self, name: str) -> int:
        """The format version that brought a weight."""
        return next((n for layer, n in self.added_layers.items() if name.startswith(layer)), 1)

    def upgraded(self, tensors: dict[str, Tensor], version: int) -> dict[str, Tensor]:
        """Weights saved in a format `version`, with this model's own for the layers added since."""
        return {k: x for k, x in self.state_dict().items() if self.since(k) > version} | tensors

    @classmethod
    def _read_config(cls, folder: Path) -> tuple[dict[str, Any], int]:
        try:
            config = dict(json.loads((folder / CONFIG).read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{CONFIG} is not a JSON object ({error})") from error
        if (task := config.pop("task", None)) != cls.task:
            raise ValueError(f"it is a model for the task {task!r}, not {cls.task!r}")
        if (version := config.pop("format_version", None)) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"its format version is {version!r}; this release reads 1 to {FORMAT_VERSION}"
            )
        config = {k: x for k, (since, x) in cls.added_keys.items() if version < since} | config
        if odd := config.keys() ^ cls.config_keys:
            raise ValueError(f"{CONFIG} has missing or unknown keys: {', '.join(sorted(odd))}")
        if not str(config["encoder"]).replace(".", "_").isidentifier():
            raise ValueError(f"its encoder, {config['encoder']!r}, is not the name of a timm model")
        return config, version

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        *,
        half: bool = False,
        push_to_hub: bool = False,
        repo_id: str | None = None,
        **push: Any,
    ) -> str | None:
        """Write weights, config and card. `half` stores the kernels in 16 bits."""
        folder = Path(save_directory)
        tensors = {
            name: (value.half() if half and value.ndim > 1 else value).cpu().contiguous()
            for name, value in self.state_dict().items()
        }
        config = {"task": self.task, "format_version": FORMAT_VERSION, **self.config}
        contents = {
            WEIGHTS: save(tensors),
            CONFIG: (json.dumps(config, indent=2) + "\n").encode(),
            CARD: self.generate_model_card().content.encode(),
        }
        for name, content in contents.items():
            with atomic(folder / name) as partial:
                partial.write_bytes(content)
        return self.push_to_hub(repo_id or folder.name, **push) if push_to_hub else None

    def generate_model_card(self, *args: Any, **kwargs: Any) -> ModelCard:
        return ModelCard(self.card or self.new_card("No record of its training was kept."))

    def new_card(self, body: str) -> str:
        name = type(self).__name__
        return (
            f"---\nlibrary_name: unshade\npipeline_tag: image-to-image\n"
            f"tags:\n- {name.lower()}\n- pytorch_model_hub_mixin\n---\n\n"
            f"# {name}, `{self.config['preset']}` preset\n\n"
            f"{self.summary}\n\n"
            f"```python\n{self.usage}\n```\n\n{body.strip()}\n"
        )


def _read_card(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError as error:
        raise ValueError(f"its card, {CARD}, is not UTF-8 text") from error


def _usable(device: str | torch.device) -> torch.device:
    if device == "auto":
        device = (
            "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        )
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise ModelError(f"cannot use the device {device}: {str(error).splitlines()[0]}") from error


def _locate(source: str | os.PathLike[str], download: dict[str, Any]) -> Path:
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    # A typo in a folder's name must not fetch a stranger's model.
    local = not isinstance(source, str) or source.count("/") != 1 or folder.parent.is_dir()
    if local and not download:
        raise ModelError(f"{source} is not a folder")
    try:
        return Path(snapshot_download(str(source), allow_patterns=list(FILES), **download))
    except (OSError, HTTPError, HFValidationError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"{source} is neither a folder nor a Hub model in reach: {cause}"
        ) from error


def _load_weights(model: nn.Module, tensors: dict[str, Tensor]) -> None:
    expected = model.state_dict()
    odd = tensors.keys() ^ expected.keys() or {
        name for name, value in tensors.items() if value.shape != expected[name].shape
    }
    if odd:
        raise ValueError(f"{len(odd)} of its weights do not fit its config, such as {min(odd)}")
    if not all(value.isfinite().all() for value in tensors.values()):
        raise ValueError("its weights hold NaN or infinite values")
    model.load_state_dict(tensors)
