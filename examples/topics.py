"""From texts to described topics: python topics.py TEXTS, for a file with one text on each line."""

import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import lowdim

texts = pd.Index(Path(sys.argv[1]).read_text(encoding="utf-8").splitlines())
words = TfidfVectorizer(stop_words="english", min_df=5, sublinear_tf=True)
counts = words.fit_transform(texts)
vectors = lowdim.TruncatedSVD(min(100, *counts.shape)).fit_transform(counts)  # or a language model's embeddings

umap = lowdim.UMAP(n_components=5, min_dist=0, metric="cosine").fit(vectors)
labels = lowdim.HDBSCAN(max(len(texts) // 100, 10), min_samples=10).fit_predict(umap.embedding_)

topics = lowdim.describe_clusters(counts, labels, columns=words.get_feature_names_out())
print(topics, texts[topics.typical.query("cluster == 0")["position"]], sep="\n")
print(lowdim.check(labels, vectors)["boundaries"].message)  # on the vectors: a map opens gaps of its own
lowdim.plot.markers(topics, 2).figure.savefig("topics.png", dpi=120)
