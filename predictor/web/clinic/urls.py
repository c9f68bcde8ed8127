from django.urls import path

from predictor.web.clinic import assessing, batches, history, results

urlpatterns = [
    path("", assessing.new, name="home"),
    path("assessments/", history.history, name="history"),
    path("assessments/<uuid:key>/", results.result, name="result"),
    path("assessments/<uuid:key>/cases/", results.cases, name="cases"),
    path("assessments/<uuid:key>/amend/", assessing.amend, name="amend"),
    path("batches/", batches.upload, name="batches"),
    path("batches/<uuid:key>/", batches.batch, name="batch"),
    path("batches/<uuid:key>/results.csv", batches.download, name="batch_results"),
    path("template.csv", batches.template, name="template"),
]
