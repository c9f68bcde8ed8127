"""Routes the clinician's pages."""

from django.urls import path

from predictor.web.clinic import (
    assessing,
    batches,
    corrections,
    follow_up,
    results,
    unsettled_work_ups,
    worklist,
)

urlpatterns = [
    path("", assessing.new, name="home"),
    path("assessments/", worklist.worklist, name="history"),
    path("assessments/export/", worklist.export, name="export_work_ups"),
    path("assessments/<uuid:key>/", results.result, name="result"),
    path("assessments/<uuid:key>/cases/", results.cases, name="cases"),
    path("assessments/<uuid:key>/letter/", results.letter, name="letter"),
    path("assessments/<uuid:key>/patient-sheet/", results.patient_sheet, name="patient_sheet"),
    path("assessments/<uuid:key>/amend/", assessing.amend, name="amend"),
    path("assessments/<uuid:key>/outcome/", follow_up.record_result, name="outcome"),
    path("assessments/<uuid:key>/outcome/remove/", follow_up.remove_result, name="remove_outcome"),
    path("assessments/<uuid:key>/plan/", follow_up.plan, name="plan"),
    path("assessments/<uuid:key>/close/", follow_up.close, name="close"),
    path("assessments/<uuid:key>/reopen/", follow_up.reopen, name="reopen"),
    path("assessments/<uuid:key>/reference/", corrections.reference, name="correct_reference"),
    path("assessments/<uuid:key>/team/", corrections.team, name="change_team"),
    path("assessments/<uuid:key>/void/", corrections.void, name="void"),
    path("assessments/<uuid:key>/reinstate/", corrections.reinstate, name="reinstate"),
    path("assessments/<uuid:key>/settle/", unsettled_work_ups.settle, name="settle"),
    path("batches/", batches.upload, name="batches"),
    path("batches/<uuid:key>/", batches.batch, name="batch"),
    path("batches/<uuid:key>/results.csv", batches.download, name="batch_results"),
    path("template.csv", batches.template, name="template"),
]
