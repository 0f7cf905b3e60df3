"""One JSON object per line on standard error."""

import logging
import os
import sys
import traceback

import structlog
from structlog.typing import EventDict, WrappedLogger

log: structlog.stdlib.BoundLogger = structlog.stdlib.get_logger("oddsmith")


def configure_logs(level: str) -> None:
    common: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _with_pid,
        _exception_without_message,
    ]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=structlog.processors.JSONRenderer(), foreign_pre_chain=common)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("oddsmith").setLevel(level.upper())
    logging.captureWarnings(True)


def _with_pid(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    event["pid"] = os.getpid()
    return event


def _exception_without_message(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    """Keeps an exception's type and place. Its message is left out, as it may quote a customer's values."""
    if found := event.pop("exc_info", None):
        error = found if isinstance(found, BaseException) else found[1] if isinstance(found, tuple) else sys.exception()
        if error is not None:
            event["exception"] = type(error).__name__
            event["stack"] = [
                f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)
            ]
    return event
