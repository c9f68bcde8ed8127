"""Lists the LOINC, SNOMED CT, ICD and CPT codes that stand for each finding.

No list is complete, so the clinician is shown every problem and procedure that matches none of them.
A SNOMED CT code matches only itself, because finding its descendants would need a terminology server.
An ICD code also matches every code below it.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

LOINC = "http://loinc.org"
SNOMED = "http://snomed.info/sct"
CPT = "http://www.ama-assn.org/go/cpt"
ICD_9_CM = "http://hl7.org/fhir/sid/icd-9-cm"
ICD_10 = "http://hl7.org/fhir/sid/icd-10"
ICD_10_CM = "http://hl7.org/fhir/sid/icd-10-cm"

_HL7_OID = r"^(urn:oid:)?2\.16\.840\.1\.113883\.6\."
# The other names under which servers send each code system. The first pattern that matches decides.
_SYSTEM_NAMES = {
    LOINC: rf"^https?://loinc\.org|{_HL7_OID}1$",
    SNOMED: rf"^https?://snomed\.info/sct|{_HL7_OID}96$",
    CPT: rf"ama-assn\.org/go/cpt|{_HL7_OID}12$",
    ICD_9_CM: rf"icd-?9-?cm|{_HL7_OID}(2|103)$",
    ICD_10_CM: rf"icd-?10-?cm|{_HL7_OID}90$",
    ICD_10: rf"(icd|cim)-?10(?!-?pcs)|{_HL7_OID}3(\.\d+)?$",  # and its national editions, such as ICD-10-GM
}


@dataclass(frozen=True)
class Codes:
    """Holds one value set. Each field lists one code system's codes, separated by spaces."""

    loinc: str = ""
    snomed: str = ""
    cpt: str = ""
    icd_9_cm: str = ""
    icd: str = ""  # in both ICD-10 and ICD-10-CM
    icd_10: str = ""
    icd_10_cm: str = ""
    but_not: str = ""  # ICD codes that lie below a listed one, and do not show the finding

    def has(self, system: str, code: str) -> bool:
        system = _standard_name(system)
        if system == ICD_9_CM and code[2:3] == ".":  # procedure 41.0 is not diagnosis 410
            return False
        if system in self._icd_prefixes:
            code = code.upper().replace(".", "")
            return code.startswith(self._icd_prefixes[system]) and not code.startswith(
                _prefixes(self.but_not)
            )
        return code in self._exact_codes.get(system, ())

    @property
    def search_tokens(self) -> list[str]:
        """Writes the LOINC and SNOMED CT codes as tokens for the `code` parameter of a search."""
        return [f"{system}|{code}" for system in (LOINC, SNOMED) for code in self._exact_codes[system]]

    @cached_property
    def _exact_codes(self) -> dict[str, list[str]]:
        return {LOINC: self.loinc.split(), SNOMED: self.snomed.split(), CPT: self.cpt.split()}

    @cached_property
    def _icd_prefixes(self) -> dict[str, tuple[str, ...]]:
        listed = {
            ICD_9_CM: self.icd_9_cm,
            ICD_10: f"{self.icd} {self.icd_10}",
            ICD_10_CM: f"{self.icd} {self.icd_10_cm}",
        }
        return {system: _prefixes(codes) for system, codes in listed.items()}


def _prefixes(codes: str) -> tuple[str, ...]:
    return tuple(codes.replace(".", "").split())


@lru_cache(256)
def _standard_name(system: str) -> str:
    matching = (name for name, pattern in _SYSTEM_NAMES.items() if re.search(pattern, system.lower()))
    return next(matching, "")


SYSTOLIC_PRESSURE = Codes(loinc="8480-6", snomed="72313002 271649006")
PRESSURE_PANEL = Codes(loinc="85354-9 55284-4", snomed="75367002")  # the systolic pressure is a component
TOTAL_CHOLESTEROL = Codes(loinc="2093-3 14647-2")
FASTING_GLUCOSE = Codes(loinc="1558-6 14771-0")
PEAK_HEART_RATE = Codes(snomed="428630002")  # the rate achieved; 428420003 is the target
CALCIUM_SCORE = Codes(snomed="450360000")

SMOKING_STATUS = Codes(loinc="72166-2")
EVER_SMOKED = Codes(
    snomed="449868002 428041000124106 77176002 230063004 230060001 8517006 428071000124103 428061000124105 "
    "65568007",
    icd_9_cm="305.1 V15.82",
    icd="Z87.891",
    icd_10="F17.2",
    icd_10_cm="F17.20 F17.21",
)
NEVER_SMOKED = Codes(snomed="266919005")
# These include chewing tobacco and vaping. They do not show smoking, but they put "never smoked" in doubt.
TOBACCO_USE = Codes(icd="F17 Z72.0 Z71.6")

# Each of these diagnoses makes the finding of that name true.
DIAGNOSES = {
    "hypertension": Codes(
        snomed="38341003 59621000 1201005", icd_9_cm="401 402 403 404 405", icd="I10 I11 I12 I13 I15"
    ),
    "diabetes": Codes(
        snomed="73211009 44054006 46635009 127013003 313436004",
        icd_9_cm="250",
        icd="E10 E11 E13",
        icd_10="E14",
    ),
    "dyslipidaemia": Codes(
        snomed="370992007 55822004 302870006 13644009 267434003",
        icd_9_cm="272.0 272.1 272.2 272.4",
        icd="E78.0 E78.1 E78.2 E78.4 E78.5",
    ),
    "family_history": Codes(snomed="134439009"),  # of premature coronary disease
    "dyspnoea": Codes(
        snomed="267036007 60845006",
        icd_9_cm="786.05",
        icd_10="R06.0",
        icd_10_cm="R06.00 R06.02 R06.09",
    ),
}
# The finding is early coronary disease. These cover any age, and Z82.4 nearly any circulatory disease.
BROADER_FAMILY_HISTORY = Codes(snomed="275121006 430091005 266897007", icd_9_cm="V17.3", icd="Z82.4")

UNSTABLE_ANGINA = Codes(
    snomed="4557003",
    icd_9_cm="411.1",
    icd="I20.0",
    # ICD-10-CM uses these in place of I20.0 for a patient who has coronary disease.
    icd_10_cm="I25.110 I25.700 I25.710 I25.720 I25.730 I25.750 I25.760 I25.790",
)
ACUTE_INFARCT = Codes(  # or an acute coronary syndrome of no stated kind
    snomed="394659003 57054005 401303003 401314000", icd_9_cm="410", icd="I21 I22 I24.0 I24.9"
)
CHEST_PAIN_OR_ANGINA = Codes(
    snomed="29857009 102589003 274668005 194828000 429559004 371807002 233819005 4557003",
    icd_9_cm="411.1 413 786.50 786.51 786.59",
    icd="R07.2 I20",
    icd_10="R07.3 R07.4",
    icd_10_cm=f"R07.89 R07.9 {UNSTABLE_ANGINA.icd_10_cm}",
)
CORONARY_DISEASE = Codes(
    snomed="53741008 443502000 233817007 414545008 394659003 "  # coronary disease and acute coronary syndrome
    "22298006 57054005 401303003 401314000 399211009 1755008 "  # infarction
    "232717009 414088005 399261000 415070008 414089002 36969009 386138005",  # bypass, angioplasty and stent
    cpt="92920 92921 92924 92925 92928 92929 92933 92934 92937 92938 92941 92943 92944 "  # percutaneous
    "92980 92981 92982 92984 "  # percutaneous, before 2013
    "33510 33511 33512 33513 33514 33516 33517 33518 33519 33521 33522 33523 33533 33534 33535 33536",
    icd_9_cm="410 411.0 411.8 412 414 V45.81 V45.82",
    icd="I21 I22 I24 I25 Z95.1 Z95.5 Z98.61",
    # Demand ischaemia, microvascular dysfunction, aneurysm and dissection all occur with clear arteries.
    but_not="I24.8 I25.3 I25.4 I25.85 411.89 414.1",
)
