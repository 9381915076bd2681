"""What protection costs in accuracy on LFW, and how `identify` treats strangers."""

from collections import defaultdict

import numpy as np
from common import arguments, embed_all, fitted, lfw_accuracy, lfw_pairs, new_vault, scratch
from peers import OpenCvRecipe

import faceveil

args = arguments(__doc__)
pairs = lfw_pairs(args.data)
faces = embed_all(args.model, [photo for pair in pairs for photo in pair[:2]])
plain = np.array([faces[a].vector @ faces[b].vector for a, b, _ in pairs])
print(f"unprotected: {lfw_accuracy(plain, pairs):.2f}%")
recipe = OpenCvRecipe(args.model)
theirs = {photo: recipe(photo) for photo in faces}
print(f"OpenCV's recipe: {lfw_accuracy([theirs[a] @ theirs[b] for a, b, _ in pairs], pairs):.2f}%")


def report(label, scores):
    moved = np.abs(np.array(scores) - plain)
    print(f"{label}: {lfw_accuracy(scores, pairs):.2f}%; scores move by {moved.mean():.4f}")


vault, folder = new_vault(args.model, pick="center"), scratch()
covers = list(fitted(args.data / "covers", (256, 256)))
for n, (photo, face) in enumerate(faces.items()):
    vault.hide(face, covers[n % len(covers)]).save(folder / f"{photo.stem}.png")
opened = ([faceveil.Stego.open(folder / f"{p.stem}.png") for p in pair[:2]] for pair in pairs)
report("both sides through stego PNG files", [vault.compare(*two).score for two in opened])

vault.enroll_many([photo.stem for photo in faces], list(faces.values()))
report("verifying photos", [vault.verify(a.stem, b).score for a, b, _ in pairs])
for _ in range(100):
    vault.rekey()
report("after 100 re-keys", [vault.verify(a.stem, faces[b]).score for a, b, _ in pairs])

by_person = defaultdict(list)
for photo in faces:
    by_person[photo.parent.name].append(photo)
enrolled = np.random.default_rng(0).permutation(sorted(by_person))[:4000].tolist()
vault = new_vault(args.model)
vault.enroll_many(enrolled, [faces[by_person[name][0]] for name in enrolled])
others = [photo for name in enrolled for photo in by_person[name][1:]]
named = np.array([vault.identify(faces[photo]).name or "" for photo in others])
right = named == [photo.parent.name for photo in others]
strangers = embed_all(args.model, (args.data / "lfw-train").rglob("*.jpg"))
let_in = np.mean([bool(vault.identify(face)) for face in strangers.values()])
print(f"4,000 people, threshold {vault.info().identify.value:.3f}:")
print(f"  of {len(strangers)} strangers' photos, {let_in:.2%} are named")
print(f"  of {len(others)} other photos, {right.mean():.2%} are named rightly, ", end="")
print(f"{np.mean(~right & (named != '')):.2%} wrongly")
