"""Defines a CT angiogram's CAD-RADS grades (Cury et al., J Cardiovasc Comput Tomogr 2016 and 2022)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grade:
    meaning: str
    outcome: str  # the coronary outcome that follows from it; empty if none does


NOT_DIAGNOSTIC = "n"
GRADES = {
    "0": Grade("no plaque or narrowing", "absent"),
    "1": Grade("narrowing under 25%", "absent"),
    "2": Grade("narrowing of 25 to 49%", "absent"),
    "3": Grade("narrowing of 50 to 69%", "present"),
    "4a": Grade("narrowing of 70 to 99%", "present"),
    "4b": Grade("left main 50% or more, or three vessels 70% or more", "present"),
    "5": Grade("an occluded artery", "present"),
    NOT_DIAGNOSTIC: Grade("not diagnostic", ""),
}


def label(grade: str) -> str:
    return f"CAD-RADS {grade.upper()}"
