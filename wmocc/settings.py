"""Every setting of a detector, declared once. Search spaces and the docs follow from these."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from wmocc.errors import WmoccError
from wmocc.wording import unknown

Family = Literal[
    "blob", "band", "arc", "ring", "line", "field", "rate", "repeat", "shape", "stroke"
]
FAMILIES: tuple[Family, ...] = get_args(Family)


def _doc(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


@dataclass(kw_only=True, frozen=True)
class Settings:
    """The defaults of the settings that `prior.yaml` searches are a winner's, rounded."""

    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    backbone: Annotated[
        Literal["conv", "linear"],
        _doc("`conv` works on the die grid; `linear` is the paper's, on maps resized to 64 x 64."),
    ] = "conv"
    width: Annotated[
        int, _doc("Channels of the first convolution, or units of the last linear layer.", ge=4)
    ] = 16
    latent_dim: Annotated[int, _doc("N, the size of the latent vector.", ge=1)] = 44
    prior: Annotated[
        Literal["dsvdd", "normal"], _doc("What the critic compares with: Eq. 7, or N(0, I).")
    ] = "dsvdd"
    nu: Annotated[
        float, _doc("Eq. 1's share of normal wafers allowed outside the sphere.", gt=0, le=1)
    ] = 0.44
    sigma_scale: Annotated[float, _doc("Eq. 7's factor on the prior's spread.", gt=0)] = 0.9
    relabel: Annotated[bool, _doc("Give draws outside the sphere the wafers' label (Eq. 8).")] = (
        True
    )

    reconstruction_weight: Annotated[float, _doc("Weight of the L1 loss.", ge=0)] = 0.16
    adversarial_weight: Annotated[float, _doc("Weight of fooling the critic.", ge=0)] = 0.047
    hypersphere_weight: Annotated[float, _doc("Weight of the DSVDD loss.", ge=0)] = 0.57
    exposure_weight: Annotated[
        float, _doc("Weight of pushing synthetic defects out of the sphere.", ge=0)
    ] = 1.9

    steps: Annotated[int, _doc("Training steps.", ge=1)] = 12000
    batch_size: Annotated[int, _doc("Normal wafers in a step.", ge=2)] = 32
    learning_rate: Annotated[float, _doc("Peak learning rate.", gt=0)] = 0.0038
    weight_decay: Annotated[float, _doc("Eq. 1's λ, as decoupled weight decay.", ge=0)] = 0.1
    simulated_share: Annotated[
        float, _doc("Share of simulated wafers among the normals, with exposure.", ge=0, le=1)
    ] = 0.25
    families: Annotated[
        tuple[Family, ...], _doc("The synthetic defect families of exposure.", min_length=1)
    ] = FAMILIES
    clean: Annotated[
        bool, _doc("Set aside training wafers that look defective, with exposure.")
    ] = True

    scoring: Annotated[
        Literal["distance", "loss", "boundary"],
        _doc("The score: distance from the centre, the paper's loss, or ‖z − c‖² − R²."),
    ] = "distance"
    threshold_rule: Annotated[
        Literal["auto", "best_f1", "stepping", "false_alarms", "zero"],
        _doc("How the threshold is chosen. `auto` goes by the labels that there are."),
    ] = "auto"
    defect_share: Annotated[
        float | None, _doc("Share of defects that F1 is weighted to; else the data's.", gt=0, lt=1)
    ] = None
    false_alarms: Annotated[
        float | None, _doc("Share of good wafers that may be flagged.", gt=0, lt=1)
    ] = None

    seed: Annotated[int, _doc("Seeds the weights and the batches.", ge=0, lt=2**32)] = 0
    split_seed: Annotated[int, _doc("Seeds the split.", ge=0, lt=2**32)] = 0
    split_by: Annotated[
        Literal["lot", "wafer"], _doc("What stays whole on one side of the split.")
    ] = "lot"
    device: Annotated[
        Literal["auto", "cpu", "cuda"], _doc("Where to run. `auto` takes a GPU if there is one.")
    ] = "auto"
    execution: Annotated[
        Literal["eager", "graph", "compiled"],
        _doc("`graph` replays a step as a CUDA graph; `compiled` adds `torch.compile` to that."),
    ] = "eager"

    @property
    def simulates(self) -> bool:
        """Whether simulated normals take part in training. They are drawn on the die grid."""
        return bool(self.exposure_weight) and self.backbone == "conv"

    @property
    def cleans(self) -> bool:
        """Cleaning takes a model that has seen simulated wafers alone."""
        return self.clean and self.simulates

    @property
    def tilt(self) -> float:
        """How much harder defects are pushed than normals are pulled."""
        return self.exposure_weight / (self.hypersphere_weight or 1)

    def get_params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in NAMES}


NAMES = tuple(field.name for field in fields(Settings))
ADAPTER = TypeAdapter(Settings)


def check_names(names: Mapping[str, Any]) -> None:
    for name in names:
        if name not in NAMES:
            raise WmoccError(unknown("setting", name, NAMES))


def checked(params: Mapping[str, Any]) -> Settings:
    """Settings with these values, or an error that names the first wrong one."""
    check_names(params)
    try:
        settings = ADAPTER.validate_python(dict(params))
    except ValidationError as error:
        first = error.errors()[0]
        raise WmoccError(f"{first['loc'][0]} is {first['input']!r}. {first['msg']}.") from None
    if not (settings.hypersphere_weight or settings.reconstruction_weight):
        raise WmoccError("Nothing to learn: raise hypersphere_weight or reconstruction_weight.")
    if settings.false_alarms and settings.threshold_rule not in ("auto", "false_alarms"):
        raise WmoccError(f"false_alarms conflicts with threshold_rule {settings.threshold_rule}.")
    return settings
