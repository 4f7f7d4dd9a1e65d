"""The expected failures of models. Each message says what happened and what to do."""


class ModelError(Exception):
    """A model could not be found, downloaded or run."""


class LlmUnavailable(ModelError):
    """Ollama is down, silent, lacks the model, or gave no usable reply."""
