"""openTSNE's affinities and umap-learn's fuzzy graph on a generated table. Needs the `bench` extra."""

import json
import sys
from pathlib import Path

import numpy as np
from openTSNE.affinity import PerplexityBasedNN
from umap.umap_ import fuzzy_simplicial_set

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
from support import brute_neighbors, lehmer_table  # noqa: E402

X = lehmer_table(60, 5, 3, 1)
indices, distances = brute_neighbors(X, 9)
with_self = {
    "knn_indices": np.column_stack([np.arange(60), indices]),
    "knn_dists": np.column_stack([np.zeros(60), distances]).astype(np.float32),
}
graphs = {
    "tsne": PerplexityBasedNN(X, perplexity=8, method="exact").P,
    "umap": fuzzy_simplicial_set(X, 10, np.random.RandomState(0), "euclidean", **with_self)[0],
}
(HERE / "affinities.json").write_text(
    json.dumps({name: graph.toarray().astype(float).round(9).tolist() for name, graph in graphs.items()}) + "\n"
)
