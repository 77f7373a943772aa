"""Every setting of a detector, declared once. Search spaces and the docs follow from these."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from math import inf
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from wmocc.errors import WmoccError
from wmocc.wording import unknown

Family = Literal[
    "blob", "band", "arc", "ring", "line", "field", "rate", "repeat", "shape", "stroke"
]
FAMILIES: tuple[Family, ...] = get_args(Family)
SHIPPED_WIDTH = 16
AFRESH = {"steps": 12000, "learning_rate": 0.0038}  # the defaults where a fit starts from nothing


def _doc(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


def _weight(family: Family) -> Any:
    return _doc(f"How often `{family}` is drawn, beside the other families.", ge=0)


@dataclass(kw_only=True, frozen=True)
class Settings:
    """What a fit depends on, besides its wafers."""

    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    backbone: Annotated[
        Literal["conv", "linear"],
        _doc("`conv` works on the die grid; `linear` is the paper's, on maps resized to 64 x 64."),
    ] = "conv"
    width: Annotated[
        int, _doc("Channels of the first convolution, or units of the last linear layer.", ge=4)
    ] = SHIPPED_WIDTH
    latent_dim: Annotated[int, _doc("N, the size of the latent vector.", ge=1)] = 44
    prior: Annotated[
        Literal["dsvdd", "normal"], _doc("What the critic compares with: Eq. 7, or N(0, I).")
    ] = "dsvdd"
    nu: Annotated[
        float, _doc("Eq. 1's share of normal wafers allowed outside the sphere.", gt=0, le=1)
    ] = 0.8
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
    description_weight: Annotated[
        float, _doc("Weight of naming those defects and finding their dies.", ge=0)
    ] = 1.0

    steps: Annotated[int, _doc("Training steps; by default 12,000 from a fresh start.", ge=1)] = 900
    batch_size: Annotated[int, _doc("Normal wafers in a step.", ge=2)] = 32
    learning_rate: Annotated[
        float, _doc("Peak learning rate; by default 0.0038 from a fresh start.", gt=0)
    ] = 0.00016
    teaching_boost: Annotated[
        float,
        _doc(
            "Factor on that rate from `builtin`, as far as labels contradict it or add names.",
            gt=0,
        ),
    ] = 15.0
    weight_decay: Annotated[float, _doc("Eq. 1's λ, as decoupled weight decay.", ge=0)] = 0.1
    simulated_share: Annotated[
        float, _doc("Share of simulated wafers among the normals, with exposure.", ge=0, le=1)
    ] = 0.15
    init: Annotated[
        Literal["builtin", "fresh"],
        _doc("`builtin` starts from the shipped detector if `backbone` and `width` are its own."),
    ] = "builtin"
    learn_defects: Annotated[
        bool, _doc("Let `fit` train on labelled defects too. Otherwise it is one-class.")
    ] = True
    clean: Annotated[
        bool, _doc("Set aside training wafers that look defective, with exposure.")
    ] = True
    clean_odds: Annotated[
        float, _doc("Set a wafer aside above these odds of a defect; lower is stricter.", gt=0)
    ] = 0.5
    slips: Annotated[
        float,
        _doc("A pattern on more than this share of labelled normals is harmless.", gt=0, le=1),
    ] = 0.04
    statistics: Annotated[
        bool, _doc("Also check yield, bins and faint patterns against baselines, with exposure.")
    ] = True

    families: Annotated[
        tuple[Family, ...], _doc("The synthetic defect families of exposure.", min_length=1)
    ] = FAMILIES
    blob_weight: Annotated[float, _weight("blob")] = 48.0
    band_weight: Annotated[float, _weight("band")] = 8.0
    arc_weight: Annotated[float, _weight("arc")] = 22.0
    ring_weight: Annotated[float, _weight("ring")] = 14.0
    line_weight: Annotated[float, _weight("line")] = 24.0
    field_weight: Annotated[float, _weight("field")] = 4.0
    rate_weight: Annotated[float, _weight("rate")] = 7.0
    repeat_weight: Annotated[float, _weight("repeat")] = 8.0
    shape_weight: Annotated[float, _weight("shape")] = 6.0
    stroke_weight: Annotated[float, _weight("stroke")] = 16.0
    min_evidence: Annotated[
        float, _doc("How faint a synthetic defect may be, as a log likelihood ratio.", ge=0)
    ] = 12.0
    min_dies: Annotated[
        float, _doc("How few dies it may fail; a little more is asked on fine grids.", ge=1)
    ] = 4.0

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
        Literal["auto", "cpu", "cuda"], _doc("Where to train. `auto` takes a GPU if there is one.")
    ] = "auto"
    execution: Annotated[
        Literal["auto", "eager", "graph", "compiled"],
        _doc(
            "`graph` replays a step as a CUDA graph, and `compiled` adds `torch.compile`. "
            "`auto` takes the graph on a GPU, once it agrees with eager steps."
        ),
    ] = "auto"

    @property
    def simulates(self) -> bool:
        """Whether simulated normals take part in training. They are drawn on the die grid."""
        return bool(self.exposure_weight) and self.backbone == "conv"

    @property
    def starts_warm(self) -> bool:
        return self.init == "builtin" and self.simulates and self.width == SHIPPED_WIDTH

    @property
    def cleans(self) -> bool:
        return self.clean and self.simulates

    @property
    def cleaning_odds(self) -> float:
        return self.clean_odds if self.cleans else inf

    @property
    def describes(self) -> bool:
        return bool(self.description_weight) and self.simulates

    @property
    def gives_odds(self) -> bool:
        """Whether a score stands for odds of a defect, as `verdicts.scale` has them."""
        return bool(self.exposure_weight) and self.scoring == "distance"

    @property
    def checks(self) -> bool:
        """Whether plain statistics stand beside the network. They share its scale of odds."""
        return self.statistics and self.simulates and self.gives_odds

    @property
    def family_weights(self) -> dict[str, float]:
        weights = {name: getattr(self, f"{name}_weight") for name in self.families}
        return {name: weight for name, weight in weights.items() if weight}

    @property
    def tilt(self) -> float:
        """How much harder defects are pushed than normals are pulled."""
        return self.exposure_weight / (self.hypersphere_weight or 1)

    def changed(self, params: Mapping[str, Any]) -> Self:
        """With these values. Steps and rate that were left at their defaults follow the start."""
        new = replace(self, **params)
        before, after = ({} if each.starts_warm else AFRESH for each in (self, new))
        following: dict[str, Any] = {
            name: after.get(name, getattr(Settings, name))
            for name in AFRESH
            if name not in params
            and getattr(self, name) == before.get(name, getattr(Settings, name))
        }
        return replace(new, **following)

    def get_params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in NAMES}


NAMES = tuple(field.name for field in fields(Settings))
ADAPTER = TypeAdapter(Settings)


def check_names(names: Mapping[str, Any]) -> None:
    for name in names:
        if name not in NAMES:
            raise WmoccError(unknown("setting", name, NAMES))


def checked(params: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Settings:
    """Settings with these values, or an error that names the first wrong one."""
    check_names(params)
    try:
        settings = ADAPTER.validate_python(dict(params))
    except ValidationError as error:
        first = error.errors()[0]
        raise WmoccError(f"{first['loc'][0]} is {first['input']!r}. {first['msg']}.") from None
    base = ADAPTER.validate_python(dict(defaults or {}))
    settings = base.changed({name: getattr(settings, name) for name in params})
    if not (settings.hypersphere_weight or settings.reconstruction_weight):
        raise WmoccError("Nothing to learn: raise hypersphere_weight or reconstruction_weight.")
    if settings.exposure_weight and not settings.family_weights:
        raise WmoccError("Every family has weight 0. Raise one, or set exposure_weight to 0.")
    if settings.false_alarms and settings.threshold_rule not in ("auto", "false_alarms"):
        raise WmoccError(f"false_alarms conflicts with threshold_rule {settings.threshold_rule}.")
    return settings
