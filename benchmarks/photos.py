"""Time and memory on photos, from LFW's to 48 megapixels, beside OpenCV's unprotected recipe."""

import struct
import time
import zlib

import numpy as np
from common import OpenCvRecipe, arguments, in_new_process, median_ms, new_vault, scratch
from PIL import Image

import faceveil
from faceveil.listings import read_folder

args = arguments(__doc__)
folder, peer = scratch(), OpenCvRecipe(args.model)
vault = new_vault(args.model, folder, pick="center")
listing = read_folder(args.data / "lfw")

began = time.perf_counter()
report = vault.enroll_many(listing.names, listing.paths, force=True)
ours = time.perf_counter() - began
for path in listing.paths:
    peer(path)
theirs = time.perf_counter() - began - ours
print(
    f"bulk enrolment of {len(listing.paths)} photos: {ours:.1f} s against {theirs:.1f} s, ", end=""
)
print(f"{theirs / ours:.2f} times as fast ({report.duplicates} duplicates)")


def camera_photo(portrait, size, face_share):
    """The portrait, enlarged, on scenery, with grain so that the file is as large as a camera's."""
    scene = Image.open(min((args.data / "covers").iterdir())).resize(size)
    side = int(size[1] * face_share / 0.42)
    scene.paste(Image.open(portrait).resize((side, side)), ((size[0] - side) // 2, 0))
    grain = np.random.default_rng(0).integers(-6, 7, (size[1], size[0], 1), np.int16)
    return Image.fromarray((np.asarray(scene) + grain).clip(0, 255).astype(np.uint8))


def race(label, people):
    ms = median_ms(people, ours=lambda p: vault.verify(*p), peer=lambda p: peer(p[1]))
    matched = sum(bool(vault.verify(*person)) for person in people)
    print(f"verify, {label}: {ms['ours']:.1f} ms against {ms['peer']:.1f} ms, ", end="")
    print(f"{ms['peer'] / ms['ours']:.1f} times as fast; {matched} of {len(people)} matched")


people = list(zip(listing.names, listing.paths, strict=True))[::16]
race("LFW photo", people)
for share in (0.3, 0.05):
    large = [(name, folder / f"{name}.jpg") for name, _ in people[:12]]
    for (_, path), (_, portrait) in zip(large, people, strict=False):
        camera_photo(portrait, (4000, 3000), share).save(path, quality=92)
    race(f"12 MP JPEG of {path.stat().st_size / 1e6:.1f} MB, face {share:.0%} of its height", large)

name, portrait = people[0]
start = f"import faceveil; v = faceveil.Vault.open({str(folder / 'people.db')!r}, "
start += f"{str(folder / 'keys.json')!r}, pick='center')\n"
huge = camera_photo(portrait, (8000, 6000), 0.03)
quick = {"heic": {"enc_params": {"preset": "ultrafast"}}, "avif": {"speed": 10}}
for kind in ("jpg", "png", "heic", "webp", "avif", "tiff"):
    path = str(folder / f"huge.{kind}")
    huge.save(path, **quick.get(kind, {}))
    jobs = {
        "photo": f"assert v.verify({name!r}, {path!r})",
        "fine cover": f"v.hide({str(portrait)!r}, {path!r}).save({path + '.png'!r})",
        "robust cover": f"v.hide({str(portrait)!r}, {path!r}, robust=True).save({path + '.jpg'!r})",
    }
    peaks = (f"{job} {in_new_process(start + code)[1]} MB" for job, code in jobs.items())
    print(f"48 MP {kind}: {', '.join(peaks)}")
    assert vault.verify(name, faceveil.Stego.open(path + ".jpg"))

header = b"IHDR" + struct.pack(">IIBBBBB", 32000, 32000, 8, 2, 0, 0, 0)
chunks = [header, b"IDAT" + zlib.compress(bytes(10**6)), b"IEND"]
framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
(folder / "bomb.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
capped = "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))\n"
attempt = f"""try: v.verify({name!r}, {str(folder / "bomb.png")!r})
except faceveil.UnreadableImage as error: print(error)"""
began = time.perf_counter()
message, peak = in_new_process(capped + start + attempt)
print(f"a billion pixels, under a 1 GB cap: {message!r}; the whole process took ", end="")
print(f"{time.perf_counter() - began:.2f} s and {peak} MB")
