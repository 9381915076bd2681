"""Measures a model's thresholds on all pairs of LFW's people, with one photo of each."""

import numpy as np
from common import arguments, embed_all

args = arguments(__doc__)
folders = [f for name in ("lfw", "lfw-train") for f in (args.data / name).iterdir() if f.is_dir()]
found = embed_all(args.model, [min(folder.iterdir()) for folder in folders])
vectors = np.array([embedding.vector for embedding in found.values()])
scores = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
print(f"{len(vectors)} of {len(folders)} people's faces were found; {len(scores):,} pairs")
for fmr in (1e-2, 1e-3, 1e-4, 1e-5):
    print(f'"{fmr:.0e}" = {np.quantile(scores, 1 - fmr):.4f}')
