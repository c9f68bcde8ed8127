"""Defines the findings that HeartDSS knows by name, with their units, limits and usual headers.

The form, the REST schema, the reading of files and records, and the direction of a coronary model all follow
from these definitions. Names, options and units are stored with cases, so they never change; the rest may.

Limits refuse the impossible, not the unusual. They are this product's own unless a comment gives a source.
Among the headers, a bare "heart rate" is left out as a resting one, and "current smoker" as too narrow.
"""

from collections.abc import Collection, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.finding import NO_YES, Finding, Option, StoredFinding
from predictor.clinical.units import YEARS_PER

_number = partial(Finding, known=True, direction=1)
_category = partial(Finding, known=True, direction=1, kind="category")
_yes_or_no = partial(Finding, known=True, direction=1, kind="boolean", options=NO_YES, normal=False)
_steering = partial(Finding, known=True, learnable=False, kind="boolean", options=NO_YES)

_FINDINGS = (
    _steering(
        "presentation",
        "Presentation",
        kind="category",
        options=(
            Option("stable", "Stable", "Chest pain or breathlessness", "stable stableangina stablechestpain"),
            Option(
                "unstable",
                "Unstable",
                "At rest, prolonged, or new and quickly worsening",
                "unstable unstableangina ua acs acutecoronarysyndrome nstemi stemi nsteacs",
            ),
            Option(
                "known_disease",
                "Known coronary disease",
                "An infarct, stent, bypass or proven narrowing",
                "knowndisease knowncad",
            ),
            Option("no_symptoms", "No symptoms", spellings="nosymptoms asymptomatic"),
        ),
        headers="clinicalpresentation cadpresentation modeofpresentation presentationtype",
    ),
    _number(
        "age",
        "Age",
        unit="years",
        conversions=YEARS_PER,
        minimum=18,  # adults only
        maximum=110,
        headers="""ageyears ageyrs patientage ptage ageatadmission ageattest ageatvisit ageatangiography
            ageatcath alter edad idade eta leeftijd wiek""",
    ),
    _category(
        "sex",
        "Sex",
        options=(
            Option(
                "female",
                "Female",
                spellings="""female fmale f w woman women weiblich frau femme feminin femenino feminino mujer
                    vrouw""",
            ),
            Option(
                "male",
                "Male",
                spellings="male m h man men mannlich maennlich mann homme masculin masculino hombre",
            ),
        ),
        headers="""gender patientsex patientgender ptsex male female ismale mf geschlecht sexe sexo sesso
            geslacht sexatbirth birthsex legalsex sexassignedatbirth""",
    ),
    # An option's position is its count of features. UCI's own labels for these four codes run the other way:
    # docs/evidence.md has the grounds.
    _category(
        "chest_pain",
        "Chest pain",
        options=(
            Option("none", "None", "No pain, or none of the three", "none no nopain nochestpain nil keine"),
            Option(
                "non_anginal",
                "Non-anginal",
                "One of the three",
                "nonanginal nonanginalpain nonanginalchestpain nonangina nonanginapain nap notang noncardiac",
            ),
            Option(
                "atypical_angina",
                "Atypical angina",
                "Two of the three",
                "atypicalangina atypical atypangina atyp ata nontypical abnang atypisch",
            ),
            Option(
                "typical_angina",
                "Typical angina",
                "All three",
                "typicalangina typical typangina typ ta typisch",
            ),
        ),
        normal="none",
        hint="Count three features: substernal, provoked by exertion, relieved by rest.",
        headers="cp chest chestpaintype cptype typeofchestpain anginatype paintype brustschmerz",
    ),
    _yes_or_no(
        "dyspnoea",
        "Breathless on exertion",
        headers="""dyspnea exertionaldyspnoea exertionaldyspnea dyspnoeaonexertion dyspneaonexertion soboe
            dyspnoe""",
    ),
    _yes_or_no(
        "family_history",
        "Family history",
        hint="Early coronary disease in a first-degree relative.",
        headers="fh fhx famhist famhx familyhx familyhistoryofcad familyhistorycad familienanamnese",
    ),
    _yes_or_no(
        "smoking",
        "Smoking",
        options=(
            Option("no", "No", spellings="never neversmoked neversmoker nonsmoker"),
            Option("yes", "Yes", spellings="ex exsmoker former formersmoker current currentsmoker smoker"),
        ),
        hint="Now or in the past.",
        headers="smoker eversmoker eversmoked smokinghistory raucher",
    ),
    _yes_or_no(
        "dyslipidaemia",
        "Dyslipidaemia",
        hint="Diagnosed or treated.",
        headers="dyslipidemia dlp hyperlipidaemia hyperlipidemia hypercholesterolaemia hypercholesterolemia",
    ),
    _yes_or_no(
        "hypertension",
        "Hypertension",
        hint="Diagnosed or treated.",
        headers="htn hypertensive prevalenthyp arterialhypertension hypertonie",
    ),
    _yes_or_no("diabetes", "Diabetes", hint="Diagnosed or treated.", headers="dm diabetic diabetesmellitus"),
    _number(
        "resting_bp",
        "Resting systolic pressure",
        unit="mmHg",
        conversions={"kPa": 7.50062},
        minimum=50,
        maximum=300,
        normal=120,
        headers="""trestbps trestbp trtbps restbp restbps restingbps restingbloodpressure bp bloodpressure sbp
            sysbp bpsys systolic systolicbp bpsystolic systolicpressure systolicbloodpressure aphi
            bloodpressuresystolic restingsbp restingsystolicbp restingsystolicbloodpressure blutdruck rrsys
            rrsyst rrsystolisch""",
    ),
    _number(
        "cholesterol",
        "Total cholesterol",
        unit="mg/dL",
        conversions={"mmol/L": 38.67, "g/L": 100},  # a mole of cholesterol weighs 386.7 g
        minimum=50,
        maximum=1000,
        normal=190,
        test="blood_tests",
        headers="""chol totchol totalchol choltotal tchol tc serumcholesterol serumcholestoral serumchol
            cholestoral cholestrol serumcholestrol cholesteroltotal cholesterin gesamtcholesterin
            colesterol""",
    ),
    _yes_or_no(
        "high_fasting_glucose",
        "High fasting glucose",
        hint="Above 120 mg/dL (6.7 mmol/L).",  # the threshold of UCI's `fbs`
        test="blood_tests",
        headers="""fbs fastingbs fastingbloodsugar fastingglucose fastingbloodglucose fbsover120 fbs>120
            fastingbloodsugar>120 fastingglucose>120 highfastingbloodsugar""",
    ),
    _category(
        "resting_ecg",
        "Resting ECG",
        options=(
            Option("normal", "Normal", spellings="normal norm nad wnl"),
            Option(
                "st_t_abnormality",
                "ST-T abnormality",
                "Or Q waves",
                spellings="sttabnormality sttwaveabnormality sttabnormal sttchanges stt st stabnormality",
            ),
            Option(
                "lv_hypertrophy",
                "LV hypertrophy",
                spellings="lvhypertrophy lvh leftventricularhypertrophy leftventhyper hypertrophy",
            ),
        ),
        ranks=(0, 1, 1),
        normal="normal",
        test="resting_ecg",
        headers="""restecg restekg restingekg ecg ekg ekgresults ecgresults ecgresult restingecgresults
            ecgatrest restingelectrocardiographicresults restingelectrocardiogram restingelectro ruheekg""",
    ),
    _steering(
        "ecg_uninterpretable",
        "ST segment uninterpretable",
        hint="Left bundle branch block, pacing, pre-excitation, digoxin, or ST depression at rest.",
        test="resting_ecg",
        headers="uninterpretableecg",
    ),
    # What is normal depends on age: see `ruling_out.submaximal`.
    _number(
        "max_heart_rate",
        "Maximum heart rate",
        unit="beats/min",
        hint="Achieved in the test, not predicted.",
        minimum=40,
        maximum=250,
        direction=-1,
        test="exercise_test",
        headers="""thalach thalch thalachh maxhr hrmax maximumhr peakhr hrpeak peakheartrate maxpulse
            heartratemax maxheartrateachieved maximumheartrateachieved maxhrachieved peakexerciseheartrate
            hfmax maxhf maxherzfrequenz maximaleherzfrequenz fcmax exercisehr peakexercisehr""",
    ),
    _yes_or_no(
        "exercise_angina",
        "Angina on exercise",
        test="exercise_test",
        headers="exang exng exangina exerciseinducedangina anginaduringexercise belastungsangina",
    ),
    _number(
        "st_depression",
        "ST depression",
        unit="mm",
        conversions={"mV": 10},  # an ECG's standard gain
        hint="With exercise, relative to rest. Enter elevation as a negative number.",
        minimum=-5,
        maximum=10,
        normal=0,
        lowest_scored=0,  # elevation is a red flag, and no better than a level segment
        test="exercise_test",
        headers="""oldpeak stdep stdepr stsegmentdepression exercisestdepression stdepressioninducedbyexercise
            stsenkung""",
    ),
    _category(
        "st_slope",
        "ST slope",
        options=(
            Option("upsloping", "Upsloping", spellings="upsloping up upslope upward ascending"),
            Option("flat", "Flat", spellings="flat horizontal"),
            Option("downsloping", "Downsloping", spellings="downsloping down downslope downward descending"),
        ),
        normal="upsloping",
        hint="At peak exercise.",
        test="exercise_test",
        headers="slope slp slopeofst stsegmentslope peakstslope slopeofpeakexercisestsegment",
    ),
    _number(
        "calcium_score",
        "CT calcium score",
        conversions={"Agatston units": 1},
        hint="The Agatston score.",
        minimum=0,  # no calcium, by the score's definition
        maximum=20_000,
        normal=0,
        skewed=True,
        test="calcium_scan",
        headers="""cac cacs cacscore agatston agatstonscore coronarycalciumscore coronaryarterycalciumscore
            coronarycalcium kalkscore""",
    ),
    _category(
        "stress_imaging",
        "Stress imaging",
        options=(
            Option("normal", "Normal", spellings="normal norm negative neg"),
            Option("abnormal", "Abnormal", spellings="abnormal positive pos ischaemia ischemia"),
        ),
        normal="normal",
        hint="Stress echo, MRI or PET.",
        test="stress_imaging",
        headers="stressimagingresult stressecho stressechocardiography stressmri stresscmr stresspet",
    ),
    _steering(
        "high_risk_ischaemia",
        "High-risk ischaemia",
        hint="On any scan: 10% of the myocardium on SPECT or PET; 3 of 16 segments on echo; or on MRI, 2 "
        "segments with a perfusion defect or 3 that fail with dobutamine.",
        test="stress_imaging",
        headers="highriskischemia",
    ),
    _category(
        "thallium",
        "Perfusion scan (SPECT or thallium)",
        options=(
            Option("normal", "Normal", spellings="normal norm nodefect"),
            Option(
                "fixed_defect",
                "Fixed defect",
                spellings="fixeddefect fixed fix irreversible irreversibledefect",
            ),
            Option(
                "reversible_defect",
                "Reversible defect",
                spellings="reversibledefect reversible reversabledefect reversable rev",
            ),
        ),
        ranks=(0, 1, 1),
        normal="normal",
        test="thallium_scan",
        headers="""thal thall thalium thalliumscan thalliumtest thalliumresult thalliumstresstest thalassemia
            perfusionscan spect""",
    ),
    _number(
        "vessels",
        "Calcified vessels",
        hint="Major vessels that show calcium on fluoroscopy. Not a CT calcium score, and not narrowed "
        "vessels on an angiogram.",
        minimum=0,  # 0 to 3 is the range of UCI's `ca`
        maximum=3,
        whole=True,
        normal=0,
        test="fluoroscopy",
        headers="""ca caa majorvessels nummajorvessels numberofmajorvessels noofmajorvessels fluoroscopy
            numberofvesselsfluro fluoroscopyvessels vesselsfluoroscopy vesselscoloredbyflourosopy""",
    ),
)

# In the order of the form: history first, then the tests.
KNOWN = {finding.name: finding for finding in _FINDINGS}


def stored_finding(stored: StoredFinding) -> Finding:
    """Reads a stored finding. A known one comes back as it is defined today, whichever release stored it."""
    finding = Finding.from_json(stored)
    return KNOWN[finding.name] if KNOWN.get(finding.name) == finding else finding


def among(findings: Iterable[Finding], names: Collection[str]) -> NDArray[np.bool_]:
    """Marks the known findings that have these names. A hospital's own column of that name is not one."""
    return np.array([finding.known and finding.name in names for finding in findings], bool)


# The columns of UCI's heart-disease files, in their order. A file without a header may follow it.
UCI_LAYOUT = {
    name: KNOWN[name]
    for name in (
        *("age", "sex", "chest_pain", "resting_bp", "cholesterol", "high_fasting_glucose", "resting_ecg"),
        *("max_heart_rate", "exercise_angina", "st_depression", "st_slope", "vessels", "thallium"),
    )
}
# UCI's code for each option, in the options' order.
UCI_CODES = {
    "sex": (0, 1),
    "chest_pain": (1, 2, 3, 4),
    "high_fasting_glucose": (0, 1),
    "resting_ecg": (0, 1, 2),
    "exercise_angina": (0, 1),
    "st_slope": (1, 2, 3),
    "thallium": (3, 6, 7),
}

# The measurement behind `high_fasting_glucose`. Glucose is 180.16 g/mol. The limits are our own.
FASTING_GLUCOSE = Finding(
    "fasting_glucose",
    "Fasting glucose",
    unit="mg/dL",
    conversions={"mmol/L": 18.016},
    minimum=10,
    maximum=3000,
)
HIGH_GLUCOSE_ABOVE = 120
