"""The types that a profile's sections are made of."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Topic = Annotated[str, Field(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$")]
Topics = Annotated[
    tuple[Topic, ...],
    BeforeValidator(lambda one: [one] if isinstance(one, str) else one),
    Field(min_length=1),
]
Positive = Annotated[float, Field(gt=0)]
# These refuse centimetres, which would put the guard's obstacles out of its reach.
Size = Annotated[float, Field(ge=0.02, le=2.5)]
Offset = Annotated[float, Field(gt=-1, lt=1)]
QuarterTurnDegrees = Annotated[
    Literal[0, 90, 180, 270],
    BeforeValidator(lambda value: int(value) if value in ("0", "90", "180", "270") else value),  # if quoted
]


def _serial(value: object) -> object:
    """Unquoted, a RealSense's twelve digits lose their leading zeros. Its ROS wrapper wants `_` first."""
    if isinstance(value, int):
        return f"{value:012}"
    return value.removeprefix("_") if isinstance(value, str) else value


Serial = Annotated[str, BeforeValidator(_serial)]


class Section(BaseModel):
    # A misspelt safety setting must not be passed over.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
