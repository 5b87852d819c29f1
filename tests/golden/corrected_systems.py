"""Figures of release 1.0.0 that were wrong about a real scheduler."""

CORRECTED = [
    (r"kamiwaza", r"(^|\.)crash_neighbours",
     "By Kamiwaza's manual the models on one discrete card share faults; 1.0.0 kept them apart"),
    (r"^run .*--system kai ", r"^(?!cluster\.)",
     "KAI weighs a queue by its first job even if that cannot start, takes victims from the "
     "queue that it would serve last, and does not count one that moves as reclaimed"),
    (r"^compare .*--system kai,", r"variants\.0\.|difference|^runs\.csv:",
     "The same, where KAI is the baseline"),
]
