"""Each feature through each interface, on a usual input and on one ten times the size.

It needs `face_recognition` (installed with --no-deps) and the peers of hiding.py. It prints a
Markdown table, and draws it in speed.png.
"""

import os
import subprocess
import sys
import time
import types
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from common import OpenCvRecipe, arguments, in_new_process, median_ms, scratch
from imwatermark import WatermarkDecoder, WatermarkEncoder
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import faceveil
from faceveil.listings import read_folder
from faceveil.login.bearer import BearerTokens
from faceveil.login.flow import Logins
from faceveil.login.policy import Policy

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.replica import Replica

args = arguments(__doc__)
plot, data, model = Path("speed.png").absolute(), args.data.absolute(), Path(args.model).absolute()
os.chdir(scratch())
os.environ |= {"FACEVEIL_GALLERY": "people.db", "FACEVEIL_KEYS": "keys.json"}
random, rows, ratios = np.random.default_rng(1), [], {}
vault, opencv = faceveil.Vault.create(model=model, pick="center"), OpenCvRecipe(model)
strangers = read_folder(data / "lfw-train")
name, portrait = strangers.names[0], strangers.paths[0]
vault.enroll_many(strangers.names[:300], strangers.paths[:300])
_, token = BearerTokens(vault.gallery.database).create("benchmark")


def command(*words):
    """Milliseconds and peak megabytes of the whole process: the best of three."""
    code = f"from faceveil.cli import main\ntry: main({list(map(str, words))})\n"
    code += "except SystemExit as end: assert end.code in (0, 1)"
    runs = []
    for _ in range(1 if "rekey" in words else 3):
        began = time.perf_counter()
        _, peak = in_new_process(code)
        runs.append((1000 * (time.perf_counter() - began), peak))
    return "{:,.0f} ({} MB)".format(*min(runs))


def row(feature, size, library, words=None, http=None, peer=None, inputs=range(9)):
    works = {"library": library, "http": http, "peer": peer and peer[1]}
    ms = median_ms(list(inputs), **{key: work for key, work in works.items() if work})
    cells = [feature, size, f"{ms['library']:,.1f}", command(*words) if words else ""]
    cells += [f"{ms['http']:,.1f}" if http else "", ""]
    if peer:
        ratio = ratios[f"{feature}, {size}\n{peer[0]}"] = ms["peer"] / ms["library"]
        cells[-1] = f"{ratio:.2f} x {peer[0]}"
    print(f"| {' | '.join(cells)} |", flush=True)


def face_recognition_peer():
    """Its models' package needs pkg_resources only to find its own files."""
    folder = Path(find_spec("face_recognition_models").origin).parent
    finder = types.SimpleNamespace(resource_filename=lambda _, file: str(folder / file))
    sys.modules["pkg_resources"] = finder
    import face_recognition

    return lambda path: face_recognition.face_encodings(face_recognition.load_image_file(path))


def camera_file(source, size, path):
    pixels = np.asarray(ImageOps.fit(Image.open(source), size))
    grain = random.integers(-6, 7, (*pixels.shape[:2], 1), np.int16)
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return Path(path)


def pictures(client):
    people = list(zip(strangers.names, strangers.paths, strict=True))[:300]
    verify, words = lambda p: vault.verify(*p), ("verify", name, portrait, "--pick", "center")
    remote, slow = lambda p: client.verify(p[0], p[1].read_bytes()), face_recognition_peer()
    row("verify", "LFW photo", verify, words, remote, ("OpenCV", lambda p: opencv(p[1])), people)
    row(
        "verify",
        "LFW photo",
        verify,
        peer=("face_recognition", lambda p: slow(p[1])),
        inputs=people[:40],
    )
    for label, size in (("1.2 MP", (1265, 949)), ("12 MP", (4000, 3000))):
        photo = camera_file(portrait, size, "photo.jpg")
        cover = camera_file(max((data / "covers").iterdir()), size, "cover.jpg")
        one_size(label, photo, cover, client)
    small = np.asarray(ImageOps.fit(Image.open(cover), (256, 256)))
    face, encoder = vault.capture.probe(portrait), WatermarkEncoder()
    encoder.set_watermark("bytes", random.bytes(32))
    stego, marked = vault.hide(face, small), encoder.encode(small, "dwtDctSvd")
    peer = ("invisible-watermark", lambda _: encoder.encode(small, "dwtDctSvd"))
    row("hide", "256x256 array", lambda _: vault.hide(face, small), peer=peer, inputs=range(100))
    peer = (
        "invisible-watermark",
        lambda _: WatermarkDecoder("bytes", 256).decode(marked, "dwtDctSvd"),
    )
    row(
        "read and verify",
        "256x256 array",
        lambda _: vault.verify(name, stego),
        peer=peer,
        inputs=range(100),
    )


def one_size(label, photo, cover, client):
    remote, peer = (
        lambda _: client.verify(name, photo.read_bytes()),
        ("OpenCV", lambda _: opencv(photo)),
    )
    row(
        "verify",
        label,
        lambda _: vault.verify(name, photo),
        ("verify", name, photo),
        remote,
        peer,
        range(5),
    )
    for out, settings in (
        ("out.png", {"compress_level": 3}),
        ("out.jpg", {"quality": 95, "subsampling": 0}),
    ):
        robust = out.endswith("jpg")
        row(
            f"hide to {out[-3:].upper()}",
            label,
            lambda _, o=out, r=robust: vault.hide(portrait, cover, robust=r).save(o),
            ("hide", portrait, "--cover", cover, "-o", out, "--pick", "center"),
            peer=(
                "decode and save",
                lambda _, o=out, s=settings: Image.open(cover).save(f"plain-{o}", **s),
            ),
            inputs=range(3),
        )
        row(
            f"read {out[-3:].upper()} and verify",
            label,
            lambda _, o=out: vault.verify(name, faceveil.Stego.open(o)),
            ("verify", name, out, "--stego"),
            lambda _, o=out: client.verify(name, Path(o).read_bytes(), stego=True),
            inputs=range(3),
        )


def galleries(client):
    face, content, logins = (
        vault.capture.probe(portrait),
        portrait.read_bytes(),
        Logins(vault, Policy()),
    )
    fresh, enrolled = (f"new {n}" for n in range(10**6)), 0

    def log_in(_):
        answer = vault.answer(face, logins.challenge(name, "benchmark").png)
        logins.log_in(answer.to_bytes(), "benchmark", lambda **_: None)

    def log_in_remotely(_):
        client.login(vault.answer(face, client.challenge(name)[0]).to_bytes())

    for count in (100_000, 1_000_000):
        vault.enroll_many(
            map(str, range(enrolled, count)),
            random.standard_normal((count - enrolled, 128), np.float32),
        )
        enrolled, size, photo = count, f"{count:,} people", (portrait, "--pick", "center")
        row(
            "enrol",
            size,
            lambda _: vault.enroll(next(fresh), portrait),
            ("enroll", "x", *photo),
            lambda _: client.enroll(next(fresh), content),
        )
        row(
            "verify",
            size,
            lambda _: vault.verify(name, portrait),
            ("verify", name, *photo),
            lambda _: client.verify(name, content),
        )
        row(
            "identify",
            size,
            lambda _: vault.identify(portrait),
            ("identify", *photo),
            lambda _: client.identify(content),
        )
        row("challenge, answer and login", size, log_in, http=log_in_remotely)
        row("re-key", size, lambda _: vault.rekey(), ("rekey",), inputs=range(1))


def sparse():
    yale = read_folder(data / "yaleb")
    for step in (20, 2):
        places = {"gallery": f"sparse-{step}.db", "keys": f"sparse-{step}.json"}
        crops = faceveil.Vault.create(scheme="sparse", aligned=True, **places)
        size = f"{crops.enroll_many(yale.names[::step], yale.paths[::step]).added:,} crops"
        options = ("--gallery", places["gallery"], "--keys", places["keys"])
        with Replica(
            BearerTokens(crops.gallery.database).create("benchmark")[1], *options
        ) as other:
            remote = lambda path: other.client.identify(path.read_bytes())  # noqa: E731
            row(
                "identify, sparse",
                size,
                crops.identify,
                ("identify", yale.paths[1], *options),
                remote,
                inputs=yale.paths[1::40],
            )


print(
    "| feature | input | library, ms | command, ms | HTTP, ms | library's speed |\n|" + " --- |" * 6
)
with Replica(token, "--pick", "center") as replica:
    pictures(replica.client)
    galleries(replica.client)
sparse()
began = time.perf_counter()
subprocess.run(
    [Path(sys.executable).with_name("faceveil"), "--help"], capture_output=True, check=True
)
print(f"\n`faceveil --help` takes {time.perf_counter() - began:.2f} s.")

figure = Figure(figsize=(8, 0.55 * len(ratios) + 0.8), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="faceveil's speed, as a multiple of the peer's")
axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#0f766e"), fmt=" %.2f")
axes.axvline(1, color="grey")
axes.set(xlim=(0.1, 100), ylim=(len(ratios) - 0.5, -0.5))
figure.savefig(plot, dpi=90)
