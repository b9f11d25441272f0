"""Scores of several models on several sets, as a table or as JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from fastwv.arrays import Key

_UNKNOWN_SHOWN = 5


@dataclass(frozen=True)
class Score:
    """One measure of one model on a set, or on one section of it."""

    dataset: str
    #: Empty for the whole set.
    section: str
    measure: str
    model: str
    #: The value and the bounds of its 95% confidence interval; NaN if too few items were scored.
    value: float
    low: float
    high: float
    #: How many items were scored, how many this model covers, and how many there are.
    scored: int
    covered: int
    total: int


@dataclass(repr=False)
class Report:
    """What an evaluation found. It prints as a table."""

    scores: list[Score] = field(default_factory=list)
    #: For each set and model, the words that have no vector, commonest first.
    unknown: dict[str, dict[str, list[Key]]] = field(default_factory=dict)
    #: Whose work each standard set is.
    credits: dict[str, str] = field(default_factory=dict)

    def score(
        self,
        measure: str | None = None,
        *,
        dataset: str | None = None,
        model: str | None = None,
        section: str = "",
    ) -> Score:
        """The one score that fits. Leave out what the report has only one of."""
        wanted = {"measure": measure, "dataset": dataset, "model": model, "section": section}
        found = self.scores
        for name, value in wanted.items():
            choices = list(dict.fromkeys(getattr(score, name) for score in found))
            if value is not None and value not in choices:
                raise KeyError(f"no score has the {name} {value!r}; there are {choices}")
            found = [score for score in found if value in (None, getattr(score, name))]
        if len(found) != 1:
            open_ended = " or ".join(name for name, value in wanted.items() if value is None)
            raise KeyError(f"{len(found)} scores fit; name the {open_ended}")
        return found[0]

    def note_unknown(self, dataset: str, model: str, words: Iterable[Key]) -> None:
        """Record a model's unknown words: each occurrence, or a `Counter` of them."""
        ranked = [word for word, _ in Counter(words).most_common()]
        self.unknown.setdefault(dataset, {})[model] = ranked

    def to_json(self) -> str:
        """The report as a JSON object, with null for NaN."""
        scores = [
            {name: None if value != value else value for name, value in asdict(score).items()}
            for score in self.scores
        ]
        whole = {"scores": scores, "unknown": self.unknown, "credits": self.credits}
        return json.dumps(whole, indent=1, default=str)

    def table(self, sections: bool = True) -> str:
        """A column for each model and a row for each measure, then unknown words and credits."""
        models = list(dict.fromkeys(score.model for score in self.scores))
        lines: dict[tuple[str, str, str], list[Score]] = {}
        for score in self.scores:
            if sections or not score.section:
                lines.setdefault((score.dataset, score.section, score.measure), []).append(score)
        rows = [["set", "measure", "scored", *models]]
        group = None
        for (dataset, section, measure), scores in lines.items():
            first, is_new = scores[0], group != (dataset, section)
            group = dataset, section
            title = f"  {section}" if section else dataset
            scored = f"{first.scored:,} of {first.total:,}"
            if is_new and not section and any(s.covered != s.scored for s in scores):
                rows.append([title, "coverage", "", *map(_coverage, scores)])
                title = ""
            rows.append([title * is_new, measure, scored * is_new, *map(_estimate, scores)])
        return "\n".join([*_aligned(rows), *self._notes(len(models) > 1)])

    def __repr__(self) -> str:
        return self.table()

    def _notes(self, name_models: bool) -> list[str]:
        notes = [
            f"{dataset}: {model + ' has ' if name_models else ''}no vector for "
            + ", ".join(map(repr, words[:_UNKNOWN_SHOWN]))
            + (f" and {len(words) - _UNKNOWN_SHOWN:,} more" if len(words) > _UNKNOWN_SHOWN else "")
            for dataset, by_model in self.unknown.items()
            for model, words in by_model.items()
            if words
        ]
        notes += [f"{dataset} is {credit}" for dataset, credit in self.credits.items()]
        return ["", "Brackets hold 95% confidence intervals.", *map(_printable, notes)]


def named_models(models: Any) -> dict[str, Any]:
    """One model, a list of them, or a mapping from names to them, as a mapping."""
    if isinstance(models, list | tuple):
        models = {f"model {number}": model for number, model in enumerate(models, 1)}
    if not isinstance(models, Mapping):
        return {"vectors": models}
    if not models:
        raise ValueError("there are no models to score")
    return {str(name): model for name, model in models.items()}


def _estimate(score: Score) -> str:
    if math.isnan(score.value):
        return "undefined" if score.scored else "no items"
    interval = "" if math.isnan(score.low) else f" [{score.low:.3f}, {score.high:.3f}]"
    return f"{score.value:.3f}{interval}"


def _coverage(score: Score) -> str:
    return f"{score.covered / score.total:.1%}"


def _aligned(rows: list[list[str]]) -> list[str]:
    rows = [list(map(_printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return text if text.isprintable() else ascii(text)
