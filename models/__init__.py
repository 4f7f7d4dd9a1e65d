"""Whisper and the language model: finding them, and sharing one graphics card between them."""

from models.cuda import cuda_environment
from models.errors import BadReply, LlmUnavailable, ModelError, PromptTooLong
from models.hub import hub_file
from models.plan import WhisperPlan
from models.policy import Policy
from models.scheduler import Claim, Scheduler
from models.whisper import Whisper, find_whisper

__all__ = [
    "BadReply",
    "Claim",
    "LlmUnavailable",
    "ModelError",
    "Policy",
    "PromptTooLong",
    "Scheduler",
    "Whisper",
    "WhisperPlan",
    "cuda_environment",
    "find_whisper",
    "hub_file",
]
