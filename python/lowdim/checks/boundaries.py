"""The check of any labels: which neighbouring groups have a valley between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._base.blas import serial_blas
from .._base.data import Data, Integers
from .._base.messages import counted, listing, name_text
from .._base.running import running
from ..decomposition.reduction import reduced
from ..manifold.names import MAP_MESSAGE, is_map
from ..preparation.outliers import FEWEST_IN_GROUP, gross_outliers
from ..preparation.transformer import fill_expected
from ..selection.clusters import directions, verdict_of
from ..selection.valleys.boundaries import MOST_GROUPS, MOST_ROWS, Boundaries, judge_boundaries
from ..selection.valleys.cloud import MOST_COORDINATES
from ..selection.valleys.judge import SMALLEST_P
from .finding import Finding

_FEW_ROWS = 40


@dataclass(frozen=True, eq=False)
class Labels:
    """What the checks need of any clusterer."""

    codes: Integers
    """Places in `names`, or -1 for noise."""
    names: pd.Index
    scale: bool = False
    metric: str = "euclidean"
    n_jobs: int | None = None
    series: bool = False
    """Whether the rows are in the order of time."""


def _dense_rows(labels: Labels, data: Data) -> tuple[Data, bool]:
    """Rows whose Euclidean distances are those to judge by, and whether their columns are still to be standardized."""
    data, scale = fill_expected(data, None, labels.n_jobs), labels.scale
    if labels.metric in ("cosine", "correlation"):
        data, scale = directions(data, scale, labels.n_jobs), False
    if not data.is_sparse or min(data.shape) <= 2 * MOST_COORDINATES:
        return data.with_values(data.dense(), data.index), scale
    return reduced(data, MOST_COORDINATES, scale=scale, n_jobs=labels.n_jobs)[1], False


def boundaries(labels: Labels, data: Data) -> Finding:
    if is_map(data.columns):
        return Finding("boundaries", "not run", MAP_MESSAGE)
    sizes, found = np.bincount(labels.codes + 1)[1:], Boundaries({}, [])
    if np.count_nonzero(sizes >= FEWEST_IN_GROUP) > 1:
        rows, scale = _dense_rows(labels, data)
        with running(labels.n_jobs) as run, serial_blas:
            is_kept = ~np.isin(np.arange(rows.shape[0]), gross_outliers(rows.values).rows)
            found = judge_boundaries(
                run, rows if is_kept.all() else rows.take(is_kept), labels.codes[is_kept], scale, labels.series, 0
            )
    if not found.valleys:
        return Finding("boundaries", "not run", f"It needs two groups of at least {FEWEST_IN_GROUP} distinct rows.")
    p_values = [max(valley.p_value, SMALLEST_P) for valley in found.valleys.values()]
    table = pd.DataFrame(
        {"density": [valley.depth for valley in found.valleys.values()], "p_value": p_values},
        pd.MultiIndex.from_arrays([labels.names[side] for side in np.transpose([*found.valleys])]),
    ).rename_axis(["group", "neighbour"])
    table["verdict"] = table["p_value"].map(verdict_of)
    cloud_of = {group: place for place, cloud in enumerate(found.clouds) for group in cloud}
    table["same_cloud"] = [cloud_of[one] == cloud_of[other] for one, other in found.valleys]
    judged, cut = sum(map(len, found.clouds)), [cloud for cloud in found.clouds if len(cloud) > 1]
    sentences = [_main_sentence(judged, len(found.clouds), [labels.names[cloud] for cloud in cut])]
    if len(found.clouds) > 1 and (doubtful := int((table["verdict"] == "possible").sum())):
        sentences.append(f"{counted(doubtful, 'valley')} could be chance.")
    if any(sizes[cloud].min() * min(MOST_ROWS / data.shape[0], 1) < _FEW_ROWS for cloud in cut):
        sentences.append(f"A group of under {_FEW_ROWS} rows may be real, and still too small to show a valley.")
    if skipped := int(np.count_nonzero(sizes)) - judged:
        why = f"only the {MOST_GROUPS} largest are" if judged == MOST_GROUPS else "too few distinct rows"
        sentences.append(f"Not judged: {counted(skipped, 'group')} ({why}).")
    sentences += [f"Tested on a sample of {MOST_ROWS:,} rows."] * (data.shape[0] > MOST_ROWS)
    return Finding("boundaries", "warning" if cut else "pass", " ".join(sentences), table=table)


def _main_sentence(groups: int, clouds: int, cut: list[pd.Index]) -> str:
    if clouds == 1:
        return f"No valley parts the {groups} groups: they are cuts through one cloud."
    if not cut:
        return f"Each of the {groups} groups is parted from its neighbours by valleys in the density."
    named = "; ".join(listing(map(name_text, cloud), 15) for cloud in cut[:10])
    more = f"; and {len(cut) - 10} more sets" * (len(cut) > 10)
    return f"Valleys part the {groups} groups into {clouds} clouds. These are cuts through one cloud: {named}{more}."
