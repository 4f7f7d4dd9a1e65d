"""The expected failures of models. Each message says what happened and what to do."""


class ModelError(Exception):
    """A model could not be found, downloaded or run."""


class LlmUnavailable(ModelError):
    """Ollama is down, silent, lacks the model, or gave no usable reply. `absent`: there is just no server or model."""

    def __init__(self, message: str, *, absent: bool = False) -> None:
        super().__init__(message)
        self.absent = absent


class PromptTooLong(LlmUnavailable):
    """The prompt or the reply would have been cut. A shorter request may work."""


class BadReply(LlmUnavailable):
    """The model answered, but not with JSON."""


class ServerFault(LlmUnavailable):
    """A 500: usually a runner that died, which the next call replaces."""
