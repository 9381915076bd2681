"""Runs every attack on every subject, and arranges the findings as a report."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from faceveil.lab import datasets, metrics, product, workers
from faceveil.lab.audit import crops, extracted, pictures, stored, subjects, vaults
from faceveil.lab.ito import paper
from faceveil.lab.ito.bench import Bench, Settings
from faceveil.lab.ito.reproduce import METHODS, PROPOSED
from faceveil.lab.muraki import Crops
from faceveil.lab.report import Estimate, Report, Row, picture_grid
from faceveil.schemes.rotation import Rotation

_TOLERANCE = 0.02
_FILE, _MATCHER = "faceveil, gallery file", "faceveil, gallery and matcher's keys"
_CARRIERS = [product.FINE, product.ROBUST, *METHODS, subjects.PLAIN_PHOTO, subjects.PLAIN_BITS]
Findings = dict[str, dict[str, Row]]  # by subject, then by attack


def audit(
    settings: Settings, out: Path, schemes: Mapping[str, subjects.Auditable] | None = None
) -> Path:
    """`schemes` are audited beside the built-in ones, as if their templates were stored plainly."""
    began, bench = time.monotonic(), Bench(settings)
    dim = bench.model.card.dim
    plain: dict[str, subjects.Auditable] = {
        _MATCHER: Rotation(dim),
        **(schemes or {}),
        "BioHashing": subjects.BioHashing(dim),
        extracted.UNPROTECTED: subjects.Unprotected(),
    }
    in_galleries = {_FILE: stored.attack(bench, Rotation(dim), encrypted=True)}
    in_galleries |= {name: stored.attack(bench, scheme, False) for name, scheme in plain.items()}
    with workers.Workers(bench) as pool:
        in_pictures = pool.for_each(pictures.attack, _CARRIERS)
        unmixed = [f"{name}-no-matrix" for name in PROPOSED]
        raw = pool.for_each(extracted.against_raw, [*PROPOSED, *unmixed, product.FINE])
        drawers = [
            extracted.UNPROTECTED,
            "Proposed_I_A",
            "Proposed_F_A",
            product.FINE,
            extracted.WITHOUT_KEYS,
        ]
        drawn = pool.for_each(extracted.drawn_again, drawers)
        shared = pool.for_each(vaults.attack, list(vaults.PROFILES))
    known_crops = datasets.known_crop_sets(settings.data)
    source = known_crops[0] if known_crops else datasets.CropSet(_repeated_people(bench))
    sparse, rebuilt = crops.attack(Crops.load(source, None if known_crops else settings.model))

    report = Report(
        "Audit of template protection",
        {
            "face model": bench.model.card.name,
            "tested on": bench.data.tests["LFW"].photos.name,
            "the attacker's own faces": f"{bench.data.training.name}, for generated ones",
            "sparse templates": source.photos.name,
            "published networks": settings.size
            + (", quick: the figures mean little" if settings.quick else ""),
            "minutes": (time.monotonic() - began) / 60,
        },
    )
    by_carrier = {name: found.rows for name, found in in_pictures.items()}
    _summary(report, by_carrier, in_galleries, sparse)

    heading = "Irreversibility (ISO/IEC 24745)"
    attacks = [pictures.LEFT_OVER, pictures.NEW_EXTRACTOR]
    text = "The attacker's features of one photo are matched with the true ones of another."
    report.table("recovery_pictures", f"{heading}: from pictures", text, _long(by_carrier, attacks))
    attacks = [title for title in in_galleries[_FILE] if title.startswith(stored.RECOVER)]
    text = "Ridge regression, fitted on faces that the attacker had enrolled: a few, or all."
    report.table(
        "recovery_galleries", f"{heading}: from a gallery", text, _long(in_galleries, attacks)
    )
    _itos_tables(report, bench, in_pictures, raw, drawn)
    report.table(
        "sparse",
        f"{heading}: sparse templates",
        "Rebuilt faces, identified among the people whom the attacker never saw.",
        sparse,
    )
    report.figure("rebuilt_crops", "Rebuilt sparse templates", "", picture_grid([rebuilt], 2.0))

    heading = "Unlinkability (ISO/IEC 24745)"
    text = "By the correlation of two marks, each less the mean mark."
    report.table(
        "linking_pictures", f"{heading}: pictures", text, _long(by_carrier, [pictures.KNOWN_COVER])
    )
    rows = _long(by_carrier, [pictures.BY_MSE, pictures.BY_NCC])
    for row in rows:
        row["paper D_sys"] = paper.TABLE_X.get(row["scheme"], (None, None))[
            row["attack"] == pictures.BY_NCC
        ]
    report.table("table_10", "Ito's table X", "One photo in two covers, against two photos.", rows)
    text = "Names are ignored. The two galleries have different keys and the same photos."
    rows = _long(in_galleries, [stored.LINK, stored.ACROSS, stored.PATTERNS])
    report.table("linking_galleries", f"{heading}: galleries", text, rows)
    text = "Two pictures from one vault, against two from different ones."
    report.table("vaults", f"{heading}: vaults", text, list(shared.values()))
    text = "A face's scores between an old key and a new one, against strangers' scores."
    report.table(
        "revocability",
        "Revocability and diversity (ISO/IEC 24745)",
        text,
        _long(in_galleries, [stored.REVOKED]),
    )

    rows = _long(by_carrier, [pictures.LSB, pictures.TRAINED])
    for row in rows:
        row["paper AUC"] = (
            paper.FIGURE_11_AUC.get(row["scheme"]) if row["attack"] == pictures.LSB else None
        )
    text = "The secrecy of the face rests on none of this. The LSB tests see only bit replacement."
    report.table("steganalysis", "Can the hiding be seen?", text, rows)
    for key, title in (("figure_11", pictures.LSB), ("trained", pictures.TRAINED)):
        curves = {name: found.curves[title] for name, found in in_pictures.items()}
        figure = metrics.roc_and_det(curves, ("false alarms", "misses"))
        report.figure(
            key,
            f"Ito's figure 11: {title}" if key == "figure_11" else title.capitalize(),
            "",
            figure,
        )
    return report.write(out)


def verdict(auc: Estimate) -> str:
    """An AUC far below one half is a leak too. Among so many, it must be clear at 99.9%."""
    if abs(auc.value - 0.5) - _TOLERANCE > (auc.high - auc.low) / 2 * 3.29 / 1.96:
        return f"broken {auc.value:.2f}"
    return f"{'holds' if abs(auc.value - 0.5) <= _TOLERANCE else 'unclear'} {auc.value:.2f}"


def _summary(
    report: Report, by_carrier: Findings, in_galleries: Findings, sparse: list[Row]
) -> None:
    def rows(findings: Findings) -> list[Row]:
        return [
            {"scheme": name}
            | {a: verdict(row["AUC"]) for a, row in attacks.items() if ":" not in a}
            for name, attacks in findings.items()
        ]

    text = (
        "Each cell is the attack's AUC: 0.5 is guessing, and 1 is never wrong. A scheme holds "
        f"within {_TOLERANCE} of guessing, against these attacks only. Each column is broken for a "
        "control. The last two ask only whether anything is hidden, which is not promised."
    )
    title = "An attacker with stego pictures, their covers and the hiding network"
    report.table("summary_pictures", title, text, rows(by_carrier))
    text = "A known limit: with the matcher's keys, distances are kept and known pairs give R."
    report.table("summary_galleries", "An attacker with a gallery", text, rows(in_galleries))
    cells = [
        {"scheme": r["scheme"], "attack": r["attack"], "recover a face": verdict(r["AUC"])}
        for r in sparse
    ]
    report.table("summary_sparse", "An attacker with sparse templates", "", cells)


def _itos_tables(
    report: Report,
    bench: Bench,
    in_pictures: dict[str, pictures.Findings],
    raw: dict[str, dict[str, metrics.Scores]],
    drawn: dict[str, extracted.Drawn],
) -> None:
    rows: list[Row] = []
    for name, found in in_pictures.items():
        published = zip(
            ("paper landscape", "paper black"), paper.TABLE_II.get(name, (None, None)), strict=True
        )
        rows.append({"scheme": name, **found.left_over, **dict(published)})
    report.table("table_2", "Ito's table II", "Cosine between a face and stego minus cover.", rows)

    def row(label: Row, scores: metrics.Scores, published: paper.Recognition | None) -> Row:
        return label | scores.summary() | paper.columns(published)

    for key, title, table, suffix in (
        ("table_6", "VI: without R", paper.TABLE_VI, "-no-matrix"),
        ("table_7", "VII: with R", paper.TABLE_VII, ""),
    ):
        names = [*PROPOSED] if suffix else [*PROPOSED, product.FINE]
        rows = [
            row({"cover": c, "scheme": n}, raw[n + suffix][c], table[c].get(n))
            for c in table
            for n in names
        ]
        report.table(key, f"Ito's table {title}", "Raw features against extracted ones.", rows)
    rows = [
        row(
            {"scheme": name, "pair": pair},
            raw[name][pair],
            None if name == product.FINE else figures,
        )
        for name in ("Proposed_F_A", product.FINE)
        for pair, figures in paper.TABLE_VIII.items()
    ]
    text = "R is estimated from as many known pairs as a template has values."
    report.table("table_8", "Ito's table VIII", text, rows)
    scores = {"original photos": extracted.original_photos(bench)} | {
        n: d.scores for n, d in drawn.items()
    }
    rows = [
        row({"scheme": name}, found, paper.TABLE_IX.get(name)) for name, found in scores.items()
    ]
    text = "NbNet draws a face from extracted features. For faceveil those need the matcher's keys."
    report.table("table_9", "Ito's table IX", text, rows)
    grid = [
        {f"original {n + 1}": face for n, (face, _, _) in enumerate(drawn[product.FINE].examples)}
    ]
    for name, found_faces in drawn.items():
        grid.append(
            {
                f"{name}\n{n + 1}: cosine {c:.2f}": p
                for n, (_, p, c) in enumerate(found_faces.examples)
            }
        )
    report.figure("figure_13", "Ito's figure 13", "Faces drawn by NbNet.", picture_grid(grid, 2.0))


def _long(findings: Findings, attacks: list[str]) -> list[Row]:
    return [
        {"scheme": name, "attack": a} | rows[a] for name, rows in findings.items() for a in attacks
    ]


def _repeated_people(bench: Bench) -> datasets.Photos:
    """Without a set of crops: the tested people who have the most photos."""
    _, faces = bench.test()
    photos = faces.photos.only(faces.usable)
    counts = np.bincount(photos.people)
    return photos.only(
        np.isin(photos.people, [p for p in np.argsort(-counts)[:40] if counts[p] > 1])
    )
