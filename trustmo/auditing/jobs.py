"""An audit of a file, as the command line and a TOML recipe both describe it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from trustmo.io.atomic import FilePath
from trustmo.io.documents import read_toml
from trustmo.io.tables import DEFAULT_ENCODING

Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
ColumnNames = Annotated[
    list[str], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)
]
Word = str | bool | int | float
Words = Annotated[
    list[Word], BeforeValidator(lambda given: [given] if isinstance(given, Word) else given)
]

_PATHS = ("data", "train", "model", "out", "json_out", "logo", "csv", "policy", "junit", "markdown")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class GraphSpec(_Strict):
    edges: list[tuple[str, str]]
    resolving: Names = []
    proxies: Names = []
    decision: str = "decision"


class Outputs(_Strict):
    out: Path = Path("trustmo-audit.html")
    json_out: Path | None = Field(None, alias="json")
    template: str = "full"
    text: dict[str, str] = {}
    logo: Path | None = None
    csv: Path | None = None
    policy: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None


class Job(Outputs):
    """Trusting a model file is no part of it: only the person who runs it can decide that."""

    data: Path
    sensitive: Names = Field(min_length=1)
    target: str | None = None
    favorable: Word | None = None
    positive: Word | None = None
    prediction: str | None = None
    score: str | None = None
    model: Path | None = None
    threshold: float | None = None
    task: Literal["classification", "regression"] | None = None
    weight: str | None = None
    legitimate: Names = []
    features: Names = []
    all_features: bool = False
    bands: dict[str, list[float]] = {}
    reference: dict[str, Word] = {}
    intersections: bool | list[list[str]] = True
    causal_graph: GraphSpec | None = None
    limit: float = 0.8
    confidence: float = 0.95
    correction: Literal["audit", "attribute"] | None = None
    unknown: dict[str, Words] | Words | None = None
    better: Literal["lower", "higher"] | None = None
    max_missing: float | None = None
    explainers: Names | None = None
    title: str | None = None
    data_note: str = ""
    seed: int = 0
    encoding: str = DEFAULT_ENCODING
    separator: str | None = None
    columns: ColumnNames = []
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    train: Path | None = None
    reason_codes: bool = False
    chunked: bool = False
    time_limit: float | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        stored = self.prediction is not None or self.score is not None
        if stored == (self.model is not None):
            raise ValueError("give either a model, or a prediction or score column")
        for name in ("explainers", "train", "reason_codes"):
            if stored and getattr(self, name):
                raise ValueError(f"{name} needs a model")
        unread = (
            "model",
            "score",
            "threshold",
            "features",
            "all_features",
            "causal_graph",
            "sheet",
            "better",
        )
        if self.chunked and self.task == "regression":
            raise ValueError(
                "chunked works from counts of predicted labels, so it takes no amounts"
            )
        for name in unread if self.chunked else ():
            if getattr(self, name):
                raise ValueError(
                    f"chunked works from counts of predicted labels, so it takes no {name}"
                )
        return self

    @classmethod
    def from_toml(cls, path: FilePath) -> "Job":
        """Paths in a recipe start from its own folder. The report is named after it by default."""
        job, file = read_toml(path, cls), Path(path)
        paths: dict[str, Any] = {
            name: getattr(job, name) for name in _PATHS if name in job.model_fields_set
        }
        update = {name: file.parent / value.expanduser() for name, value in paths.items()}
        if Path(job.template).suffix:
            update["template"] = str(file.parent / job.template)
        return job.model_copy(update={"out": Path(f"{file.stem}.html")} | update)
