"""The endpoints under predictions/ assess patients, and change their work-ups."""

from collections.abc import Sequence
from datetime import date
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, inline_serializer
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api.access import caller
from predictor.api.formats import OnePatientParser
from predictor.api.idempotency import idempotent
from predictor.api.prediction_serializers import PatientsSerializer
from predictor.api.response_schemas import serializer_for
from predictor.api.work_up_serializers import (
    AmendmentSerializer,
    ClosingSerializer,
    ConfirmedOutcomeSerializer,
    HistoryQuerySerializer,
    MergeSerializer,
    NewPlanSerializer,
    PatientSerializer,
    ReferenceSerializer,
    RemovalQuerySerializer,
    SearchSerializer,
    VoidSerializer,
)
from predictor.models import Prediction
from predictor.models.version import VersionIdentity
from predictor.services import audit
from predictor.services.assessment import batches
from predictor.services.assessment.answer_types import PatientResult
from predictor.services.errors import Forbidden
from predictor.services.lifecycle import erasure
from predictor.services.versions import serving
from predictor.services.work_ups import (
    amendments,
    assessment_lists,
    letters,
    merging,
    patient_sheets,
    plans,
    predictions,
    results,
    work_up_export,
    work_ups,
    worklist,
)

PredictionSerializer = serializer_for(predictions.Assessment)
PredictionSummarySerializer = serializer_for(predictions.AssessmentSummary)
BATCH_RESULTS = inline_serializer(
    "BatchResults",
    {
        "model": serializer_for(VersionIdentity)(),
        "results": PolymorphicProxySerializer(
            component_name="BatchResult",
            serializers=[serializer_for(PatientResult), serializer_for(batches.Unscored)],
            resource_type_field_name=None,
            many=True,
        ),
    },
)


def _made(request: Request, key: UUID | str) -> Response:
    return Response(predictions.document(predictions.view(user=caller(request), key=UUID(str(key)))), 201)


def _started(request: Request, key: str) -> Response:
    assessment = predictions.view(user=caller(request), key=UUID(key))
    return Response(predictions.first_document(user=caller(request), assessment=assessment), 201)


class Predictions(GenericViewSet):
    permission_classes = [IsAuthenticated]
    parser_classes = [OnePatientParser]
    serializer_class = PredictionSerializer

    @idempotent(_started, atomic=True)
    @extend_schema(request=PatientSerializer, responses={201: PredictionSerializer})
    def create(self, request: Request) -> Response:
        """Assess a new patient, which starts their work-up."""
        user, given = caller(request), PatientSerializer.read(request.data)
        prediction = predictions.assess(
            user=user,
            model=serving.live(given["model"]),
            findings=given["findings"],
            reference=given["reference"] or "",
            team=work_ups.team_for(user, given["team"]) if "team" in given else None,
        )
        return Response(predictions.first_document(user=user, assessment=prediction), 201)

    @extend_schema(parameters=[HistoryQuerySerializer], responses=PredictionSummarySerializer)
    def list(self, request: Request) -> Response:
        """List your own and your teams' assessments, newest first. An admin sees everyone's."""
        return self._history(request, **HistoryQuerySerializer.read_query(request))

    @extend_schema(request=SearchSerializer, responses=PredictionSummarySerializer(many=True))
    def search(self, request: Request) -> Response:
        """Find assessments by patient reference. It is a POST so that the reference stays out of URLs."""
        return self._history(request, **SearchSerializer.read(request.data))

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Get an assessment as it was given, whichever version is live now."""
        return Response(predictions.document(predictions.view(user=caller(request), key=id)))

    def destroy(self, request: Request, id: UUID) -> Response:
        """Erase the assessment's whole work-up, for good. Only an admin may."""
        user = caller(request)
        if not user.is_admin:
            raise Forbidden("Only an admin may erase a work-up. To take it out of the lists, void it.")
        erasure.erase(user=user, work_up=predictions.find(user=user, key=id).work_up)
        return Response(status=204)

    @extend_schema(responses={(200, "text/plain"): str})
    def note(self, request: Request, id: UUID) -> HttpResponse:
        """Get the letter to the GP, as text to copy into the patient's record."""
        text = letters.letter(predictions.view(user=caller(request), key=id)).text
        return HttpResponse(text, content_type="text/plain; charset=utf-8")

    @extend_schema(responses={(200, "text/plain"): str})
    def patient_sheet(self, request: Request, id: UUID) -> HttpResponse:
        """Get the patient's sheet, in plain English. It describes the work-up as it stands now."""
        sheet = patient_sheets.sheet(predictions.view(user=caller(request), key=id).work_up)
        return HttpResponse(sheet.text, content_type="text/plain; charset=utf-8")

    @idempotent(_made, atomic=True)
    @extend_schema(request=AmendmentSerializer, responses={201: PredictionSerializer})
    def amend(self, request: Request, id: UUID) -> Response:
        """Change or add findings. The live version assesses them with the work-up's latest.

        It is a 409 if that would overwrite a value which someone else entered after this assessment,
        or put back this assessment's own value over anyone's newer one.
        """
        seen = predictions.find(user=caller(request), key=id)
        made = amendments.amend(
            user=caller(request),
            work_up=seen.work_up,
            seen=amendments.findings_shown(seen),
            changed=AmendmentSerializer.read(request.data)["findings"],
            knows_own_changes=True,
        )
        return _made(request, made.pk)

    def _history(
        self,
        request: Request,
        *,
        reference: str = "",
        whose: str = "",
        awaiting_outcome: bool = False,
        since: date | None = None,
        until: date | None = None,
        diagnosis: str = "",
    ) -> Response:
        wanted = worklist.matching(
            user=caller(request), reference=reference, whose=whose, awaiting_outcome=awaiting_outcome
        )
        found = assessment_lists.newest_first(wanted, since=since, until=until, diagnosis=diagnosis)
        page: Sequence[Prediction] = self.paginate_queryset(audit.Listing(caller(request), found)) or []  # type: ignore[arg-type]
        return self.get_paginated_response([predictions.summary(each) for each in page])


class Scoring(GenericViewSet):
    permission_classes = [IsAuthenticated]

    @extend_schema(request=PatientsSerializer, responses=BATCH_RESULTS)
    def batch(self, request: Request) -> Response:
        """Score up to 10,000 patients, in order. They are not kept as assessments."""
        given = PatientsSerializer.read(request.data)
        model = serving.live(given["model"])
        scores = batches.score_patients(user=caller(request), model=model, patients=given["patients"])
        return Response({"model": model.version.identity, "results": scores})


class WorkUps(GenericViewSet):
    """Changes a whole work-up, which is named by the id of any of its assessments."""

    permission_classes = [IsAuthenticated]
    parser_classes = [OnePatientParser]
    serializer_class = PredictionSummarySerializer

    @extend_schema(request=ConfirmedOutcomeSerializer)
    def outcome(self, request: Request, id: UUID) -> Response:
        """Record or correct a result, such as an angiogram. The confirmed outcome follows from it.

        It is a 409 if that would change a result that another user entered, unless `replace` is true.
        """
        work_up = self._find(id).work_up
        results.record(user=caller(request), work_up=work_up, **ConfirmedOutcomeSerializer.read(request.data))
        return self._summary(id)

    @extend_schema(parameters=[RemovalQuerySerializer])
    def remove_outcome(self, request: Request, id: UUID) -> Response:
        """Remove a result that was entered by mistake. It stays in the work-up's history."""
        work_up = self._find(id).work_up
        results.remove(user=caller(request), work_up=work_up, **RemovalQuerySerializer.read_query(request))
        return Response(status=204)

    @extend_schema(request=NewPlanSerializer)
    def plan(self, request: Request, id: UUID) -> Response:
        """Record what the clinician decided to do next, which need not be the advice."""
        work_up = self._find(id).work_up
        plans.record(user=caller(request), work_up=work_up, **NewPlanSerializer.read(request.data))
        return self._summary(id)

    @extend_schema(request=ClosingSerializer)
    def close(self, request: Request, id: UUID) -> Response:
        """Close the work-up. That records no outcome, and a result can still be added."""
        work_up = self._find(id).work_up
        plans.close(user=caller(request), work_up=work_up, **ClosingSerializer.read(request.data))
        return self._summary(id)

    def reopen(self, request: Request, id: UUID) -> Response:
        """Reopen a closed work-up."""
        plans.reopen(user=caller(request), work_up=self._find(id).work_up)
        return Response(status=204)

    @extend_schema(request=MergeSerializer)
    def merge(self, request: Request, id: UUID) -> Response:
        """Add this work-up's findings and results to another of the same patient, and void this one."""
        work_up, given = self._find(id).work_up, MergeSerializer.read(request.data)
        into = self._find(given.pop("into")).work_up
        return self._summary(
            merging.merge(user=caller(request), work_up=work_up, into=into, **given).latest_id
        )

    @extend_schema(request=ReferenceSerializer)
    def reference(self, request: Request, id: UUID) -> Response:
        """Correct the patient's reference, for the whole work-up."""
        work_up = self._find(id).work_up
        work_ups.correct_reference(
            user=caller(request), work_up=work_up, **ReferenceSerializer.read(request.data)
        )
        return self._summary(id)

    @extend_schema(request=VoidSerializer)
    def void(self, request: Request, id: UUID) -> Response:
        """Take the whole work-up out of lists, monitoring and future training. It can still be read by id."""
        work_up = self._find(id).work_up
        work_ups.void(user=caller(request), work_up=work_up, **VoidSerializer.read(request.data))
        return self._summary(id)

    def reinstate(self, request: Request, id: UUID) -> Response:
        """Bring back a work-up that was voided by mistake."""
        work_ups.reinstate(user=caller(request), work_up=self._find(id).work_up)
        return Response(status=204)

    def _find(self, key: UUID) -> Prediction:
        return predictions.find(user=caller(self.request), key=key)

    def _summary(self, key: UUID) -> Response:
        return Response(predictions.summary(predictions.view(user=caller(self.request), key=key)))


class WorkUpExport(GenericViewSet):
    @extend_schema(responses={(200, "text/csv"): str}, operation_id="predictions_export")
    def export(self, request: Request) -> StreamingHttpResponse:
        """Download a row for each of the site's work-ups, with its latest findings and its outcome."""
        rows = work_up_export.as_csv(user=caller(request))
        return StreamingHttpResponse(rows, content_type="text/csv; charset=utf-8")
