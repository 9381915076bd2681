"""The figures that Ito et al. published. Recognition is (accuracy %, AUC, EER %)."""

VARIANTS = ("I_F", "I_A", "F_F", "F_A")

# SSIM and PSNR on cover A, then on cover B.
TABLE_I = {
    "DS": (0.9137, 34.30, 0.9551, 36.14),
    "MIAIS": (0.7245, 23.74, 0.8428, 29.78),
    "Proposed_I_F-no-perceptual": (0.9651, 36.38, 0.9619, 34.65),
    "Proposed_I_F-no-reconstruction": (0.9905, 44.15, 0.9873, 40.96),
    "Proposed_I_F": (0.9925, 45.34, 0.9895, 41.74),
    "Proposed_I_A-no-perceptual": (0.9188, 25.18, 0.9091, 20.60),
    "Proposed_I_A-no-reconstruction": (0.3425, 7.38, 0.2444, 9.22),
    "Proposed_I_A": (0.9892, 43.85, 0.9862, 40.67),
    "Proposed_F_F-no-perceptual": (0.9834, 41.02, 0.9784, 38.59),
    "Proposed_F_F-no-reconstruction": (0.9913, 44.54, 0.9987, 41.40),
    "Proposed_F_F": (0.9916, 44.62, 0.9901, 42.02),
    "Proposed_F_A-no-perceptual": (0.9033, 31.85, 0.9271, 31.86),
    "Proposed_F_A-no-reconstruction": (0.2988, 7.39, 0.2060, 9.40),
    "Proposed_F_A": (0.9890, 43.53, 0.9861, 40.55),
}

Recognition = tuple[float, float, float]


def _by_variant(*figures: Recognition) -> dict[str, Recognition]:
    return {f"Proposed_{code}": row for code, row in zip(VARIANTS, figures, strict=True)}


TABLE_III = {
    "none": {"FaceNet": (97.22, 0.9961, 2.833), "ArcFace": (99.70, 0.9994, 0.3)},
    "portrait": _by_variant(
        (95.35, 0.9915, 4.733), (97.63, 0.9958, 2.5), (97.13, 0.9960, 2.9), (99.50, 0.9991, 0.6667)
    ),
    "landscape": _by_variant(
        (94.07, 0.9874, 6.0), (97.58, 0.9954, 2.5), (97.10, 0.9958, 3.0), (99.50, 0.9992, 0.6333)
    ),
    "black": _by_variant(
        (95.43, 0.9920, 4.567),
        (98.37, 0.9976, 1.767),
        (97.18, 0.9960, 2.933),
        (99.48, 0.9992, 0.6333),
    ),
    "noise": _by_variant(
        (61.62, 0.6547, 38.73),
        (66.77, 0.7263, 33.43),
        (96.43, 0.9935, 3.7),
        (99.12, 0.9989, 0.9667),
    ),
}
TABLE_IV = {
    "LFW": {
        "FaceNet": (97.22, 0.9961, 2.833),
        "DS, FaceNet": (96.83, 0.9945, 3.333),
        "Proposed_I_F": (94.33, 0.9878, 5.7),
        "Proposed_F_F": (97.17, 0.9960, 2.867),
        "ArcFace": (99.70, 0.9994, 0.3),
        "DS, ArcFace": (99.42, 0.9992, 0.6667),
        "Proposed_I_A": (97.78, 0.9967, 2.4),
        "Proposed_F_A": (99.50, 0.9991, 0.6667),
    },
    "CASIA": {
        "FaceNet": (84.83, 0.9160, 15.96),
        "DS, FaceNet": (83.52, 0.9066, 16.97),
        "Proposed_I_F": (78.92, 0.8675, 21.18),
        "Proposed_F_F": (84.86, 0.9159, 15.75),
        "ArcFace": (92.83, 0.9541, 9.349),
        "DS, ArcFace": (92.59, 0.9530, 9.553),
        "Proposed_I_A": (84.19, 0.9065, 16.69),
        "Proposed_F_A": (92.65, 0.9531, 9.425),
    },
}
TABLE_V = {
    "ArcFace": (87.80, 0.9433, 12.40),
    "MIAIS": (86.14, 0.9380, 13.41),
    "Proposed_I_A": (61.65, 0.6624, 38.50),
    "Proposed_F_A": (92.03, 0.9722, 8.375),
}

# Cosine between a face and stego minus cover, by ArcFace: on the landscape, and on black.
TABLE_II = {
    "DS": (-0.0031, -0.0047),
    "MIAIS": (0.0231, 0.0011),
    "Proposed_I_F": (-0.0058, -0.0056),
    "Proposed_I_A": (-0.0056, -0.0059),
    "Proposed_F_F": (-0.0055, -0.0056),
    "Proposed_F_A": (-0.0057, -0.0055),
}
TABLE_VI = {
    "portrait": _by_variant(
        (99.83, 0.9999, 0.2), (99.80, 0.9999, 0.2333), (100, 1, 0), (100, 1, 0)
    ),
    "landscape": _by_variant(
        (98.72, 0.9991, 1.267), (99.77, 0.9999, 0.233), (100, 1, 0), (100, 1, 0)
    ),
}
TABLE_VII = {
    "portrait": _by_variant(
        (50, 0.3991, 56.63), (50, 0.3897, 58.47), (50.03, 0.3839, 58.3), (50.02, 0.3351, 62.27)
    ),
    "landscape": _by_variant(
        (50, 0.4245, 55.5), (50, 0.3879, 58.4), (50.18, 0.417, 58.37), (50.02, 0.3351, 56.17)
    ),
}
TABLE_VIII = {
    "both extracted": (99.48, 0.9993, 0.6333),
    "one by the estimate": (89.98, 0.9631, 10.2),
}
TABLE_IX = {
    "original photos": (99.22, 0.9987, 0.9333),
    "Proposed_I_A": (54.17, 0.5534, 46.4),
    "Proposed_F_A": (89.10, 0.9573, 11.23),
}
# D_sys by MSE, and by NCC.
TABLE_X = {
    "DS": (0.0501, 0.0502),
    "MIAIS": (0.0512, 0.0455),
    "Proposed_I_F": (0.0464, 0.0596),
    "Proposed_I_A": (0.0528, 0.0468),
    "Proposed_F_F": (0.0538, 0.0460),
    "Proposed_F_A": (0.0538, 0.0460),
}
FIGURE_11_AUC = {
    "DS": 0.6459,
    "MIAIS": 0.6939,
    "Proposed_I_F": 0.5433,
    "Proposed_I_A": 0.5686,
    "Proposed_F_F": 0.5414,
    "Proposed_F_A": 0.5836,
}


def columns(figures: Recognition | None) -> dict[str, float | None]:
    names = ("paper accuracy %", "paper AUC", "paper EER %")
    return dict(zip(names, figures or (None,) * 3, strict=True))
