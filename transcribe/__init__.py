"""Recordings become transcripts: decoding, speech detection, batching, the Whisper worker, and utterances."""

from transcribe.protocol import Job
from transcribe.punctuation import sentences
from transcribe.transcriber import Transcriber
from transcribe.transcript import Transcript, Unreadable, Utterance, Word
from transcribe.urgent_first import UrgentFirst
from transcribe.vocabulary import Vocabulary, VocabularyError

__all__ = [
    "Job",
    "Transcriber",
    "Transcript",
    "Unreadable",
    "UrgentFirst",
    "Utterance",
    "Vocabulary",
    "VocabularyError",
    "Word",
    "sentences",
]
