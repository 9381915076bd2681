"""A million templates: search beside unprotected FAISS, size, start-up, re-keying and removal."""

from collections import defaultdict

import faiss
import numpy as np
from common import arguments, embed_all, in_new_process, median_ms, new_vault, scratch, timed

import faceveil

COUNT = 1_000_000
args = arguments(__doc__)
random = np.random.default_rng(0)
by_person = defaultdict(list)
for photo, face in embed_all(args.model, (args.data / "lfw").rglob("*.jpg")).items():
    by_person[photo.parent.name].append(face.vector)
real = np.array([faces[0] for faces in by_person.values()])
mated = np.array([face for faces in by_person.values() for face in faces[1:]])


def measure(dim):
    # The others are drawn with real embeddings' mean and covariance, which makes them closer
    # rivals than uniform ones. For 512 values, the real ones are laid into the larger space.
    into = np.linalg.qr(random.normal(size=(dim, real.shape[1])))[0].T.astype(np.float32)
    others = random.multivariate_normal(real.mean(0), np.cov(real.T), COUNT - len(real))
    vectors = np.vstack([real, others], dtype=np.float32) @ into
    faiss.normalize_L2(vectors)
    names = [*by_person, *(f"person {n:07}" for n in range(len(others)))]
    probes = [faceveil.Embedding(vector) for vector in mated @ into]
    flat = faiss.IndexFlatIP(dim)
    flat.add(vectors)

    folder, small = scratch(), new_vault(dim)
    small.enroll_many(names[:100], vectors[:100])
    with new_vault(dim, folder) as vault:
        _, spent = timed(lambda: vault.enroll_many(names, vectors))
    size = sum(file.stat().st_size for file in folder.glob("people.db*"))
    print(f"{dim} values: enrolled in {spent:.0f} s; {size / COUNT:.0f} bytes a template")

    place = (str(folder / "people.db"), str(folder / "keys.json"))
    seconds, peak = in_new_process(
        "import time; began = time.perf_counter(); import faceveil\n"
        f"faceveil.Vault.open(*{place}).identify(faceveil.Embedding([1] * {dim}))\n"
        "print(round(time.perf_counter() - began, 1))"
    )
    print(f"  a new process answers its first search after {seconds} s, in {peak} MB")

    vault = faceveil.Vault.open(*place)
    best = flat.search(np.array([probe.vector for probe in probes]), 1)[1][:, 0]
    tops = [vault.identify(probe).candidates[0].name for probe in probes]
    agree = sum(top == names[row] for top, row in zip(tops, best, strict=True))
    print(f"  top match agrees with flat search for {agree} of {len(probes)} mated probes")
    ms = median_ms(probes[:200], ours=vault.identify, flat=lambda p: flat.search(p.vector[None], 5))
    print(f"  identify: {ms['ours']:.2f} ms against {ms['flat']:.1f} ms, ", end="")
    print(f"{ms['flat'] / ms['ours']:.1f} times as fast")
    ms = median_ms(
        probes[:1000],
        large=lambda probe: vault.verify(names[50], probe),
        small=lambda probe: small.verify(names[50], probe),
    )
    print(f"  verify: {ms['large']:.3f} ms, and {ms['small']:.3f} ms in a gallery of 100")
    print(f"  rekey: {timed(vault.rekey)[1]:.1f} s; ", end="")
    print(f"remove: {timed(lambda: vault.remove(names[-1]))[1]:.1f} s")


measure(128)
measure(512)
