"""The codes that a record is read by. Any other code, such as that of prediabetes, says nothing here.

They come from HL7's International Patient Summary, DICOM's context groups, ICD-10 (2019) and ICD-10-CM
(2026). SNOMED CT codes match exactly, as finding their descendants would take a terminology server.
"""

from dataclasses import dataclass
from functools import cached_property

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
ICD_10 = "http://hl7.org/fhir/sid/icd-10"
ICD_10_CM = "http://hl7.org/fhir/sid/icd-10-cm"


@dataclass(frozen=True)
class Codes:
    """Each field holds codes with spaces between. An ICD code also stands for all of those below it."""

    loinc: str = ""
    snomed: str = ""
    icd: str = ""  # in both ICD-10 and ICD-10-CM
    icd_10: str = ""
    icd_10_cm: str = ""

    def has(self, system: str, code: str) -> bool:
        if system in (ICD_10, ICD_10_CM):
            families = f"{self.icd} {self.icd_10 if system == ICD_10 else self.icd_10_cm}".replace(".", "")
            return code.upper().replace(".", "").startswith(tuple(families.split()))
        return f"{system}|{code}" in self.tokens

    @cached_property
    def tokens(self) -> list[str]:
        """The LOINC and SNOMED CT codes, as a search's `code` parameter takes them."""
        systems = {LOINC: self.loinc, SNOMED: self.snomed}
        return [f"{system}|{code}" for system, codes in systems.items() for code in codes.split()]


SYSTOLIC_PRESSURE = Codes(loinc="8480-6")
PRESSURE_PANEL = Codes(loinc="85354-9 55284-4")  # it has the systolic pressure as a component
TOTAL_CHOLESTEROL = Codes(loinc="2093-3 14647-2")
FASTING_GLUCOSE = Codes(loinc="1558-6 14771-0")
PEAK_HEART_RATE = Codes(snomed="428630002")  # achieved; 428420003 is the target
CALCIUM_SCORE = Codes(snomed="450360000")

SMOKING_STATUS = Codes(loinc="72166-2")
EVER_SMOKED = Codes(
    snomed="449868002 428041000124106 77176002 230063004 230060001 8517006 428071000124103 428061000124105"
)
NEVER_SMOKED = Codes(snomed="266919005")

# By the finding that each diagnosis makes true.
DIAGNOSES = {
    "hypertension": Codes(snomed="38341003 59621000", icd="I10 I11 I12 I13 I15"),
    "diabetes": Codes(snomed="73211009 44054006 46635009", icd="E10 E11 E13", icd_10="E14"),
    "dyslipidaemia": Codes(snomed="370992007 55822004 302870006", icd="E78.0 E78.1 E78.2 E78.4 E78.5"),
    "family_history": Codes(
        snomed="134439009 275121006 430091005 266897007", icd_10="Z82.4", icd_10_cm="Z82.49"
    ),
    "dyspnoea": Codes(snomed="267036007", icd_10="R06.0", icd_10_cm="R06.00 R06.02 R06.09"),
}
CHEST_PAIN_OR_ANGINA = Codes(
    snomed="29857009 102589003 274668005 194828000 429559004 371807002 233819005 4557003",
    icd="R07.2 I20",
    icd_10="R07.3 R07.4",
    icd_10_cm="R07.89 R07.9",
)
UNSTABLE_ANGINA = Codes(snomed="4557003", icd="I20.0")
CORONARY_DISEASE = Codes(
    snomed="53741008 414545008 22298006 57054005 401303003 401314000 399211009 "
    "232717009 414088005 399261000 415070008 414089002 36969009 386138005",  # bypass, angioplasty and stent
    icd="I21 I22 I25 Z95.1 Z95.5",
)
