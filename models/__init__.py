"""Whisper and the language model: finding them, and sharing one graphics card between them."""

import os

from models.claim import Claim
from models.cuda import cuda_environment, has_room
from models.errors import BadReply, LlmUnavailable, ModelError, PromptTooLong
from models.hub import hub_file
from models.llm import Llm
from models.plan import WhisperPlan
from models.policy import Policy
from models.scheduler import Scheduler, Survey
from models.whisper_files import Whisper, find_whisper

# onnxruntime reports to Microsoft unless this is set when it is first imported. Whatever uses it imports this package
# first, and Whisper's worker inherits the variable.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "BadReply",
    "Claim",
    "Llm",
    "LlmUnavailable",
    "ModelError",
    "Policy",
    "PromptTooLong",
    "Scheduler",
    "Survey",
    "Whisper",
    "WhisperPlan",
    "cuda_environment",
    "find_whisper",
    "has_room",
    "hub_file",
]
