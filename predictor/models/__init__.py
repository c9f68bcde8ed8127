"""Defines the database's tables. Only the services write to them."""

from predictor.models.activation import Activation
from predictor.models.audit_event import AuditEvent
from predictor.models.audit_mention import AuditMention
from predictor.models.batch import Batch
from predictor.models.blob import Blob
from predictor.models.confirmed_outcome import ConfirmedOutcome
from predictor.models.dataset import Dataset
from predictor.models.diagnostic_model import DiagnosticModel
from predictor.models.external_test import ExternalTest
from predictor.models.idempotency_key import IdempotencyKey
from predictor.models.identity import Identity
from predictor.models.job import Job
from predictor.models.plan import Plan
from predictor.models.prediction import Prediction
from predictor.models.record_link import RecordEntry, RecordLink
from predictor.models.record_system import RecordSystem, SpentToken
from predictor.models.result import Result
from predictor.models.sign_on import GroupMapping, SignOnProvider
from predictor.models.step import Step
from predictor.models.team import Team
from predictor.models.token import Token
from predictor.models.training_run import TrainingRun
from predictor.models.user import User
from predictor.models.version import Version
from predictor.models.work_up import WorkUp
from predictor.models.worker import Worker

__all__ = [
    "Activation",
    "AuditEvent",
    "AuditMention",
    "Batch",
    "Blob",
    "ConfirmedOutcome",
    "Dataset",
    "DiagnosticModel",
    "ExternalTest",
    "GroupMapping",
    "IdempotencyKey",
    "Identity",
    "Job",
    "Plan",
    "Prediction",
    "RecordEntry",
    "RecordLink",
    "RecordSystem",
    "Result",
    "SignOnProvider",
    "SpentToken",
    "Step",
    "Team",
    "Token",
    "TrainingRun",
    "User",
    "Version",
    "WorkUp",
    "Worker",
]
