"""Configuration. Each field is also the variable `ODDSMITH_<NAME>`."""

from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic_settings import BaseSettings

from app.limits import MIB, Limits

ENVIRONMENT_PREFIX = "ODDSMITH_"


class Settings(BaseSettings, Limits, frozen=True, env_prefix=ENVIRONMENT_PREFIX, env_ignore_empty=True):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=1, le=65535, description="The port to listen on.")
    store: Path = Field(default=Path("models_store"), description="The folder of databases, datasets and models.")
    workers: int = Field(default=1, ge=1, description="API processes.")
    example: bool = Field(default=False, description="Load the Default data and train `default-risk`, if absent.")
    job_worker: bool = Field(default=True, description="Whether `serve` also runs a job worker.")
    database_url: str | None = Field(
        default=None, pattern=r"^postgres(ql)?(\+psycopg)?://", description="A PostgreSQL URL.", repr=False
    )
    queue_url: str | None = Field(default=None, pattern=r"^(rediss?|unix)://", description="A Redis URL.", repr=False)
    allow_unauthenticated: bool = Field(default=False, description="Serve beyond loopback although no key exists.")
    allowed_hosts: str = Field(default="", description="Further names for `Host` and `Origin`, separated by commas.")
    job_slots: int = Field(default=2, ge=1, description="Jobs that one worker runs at a time.")
    job_seconds: float = Field(default=3600, gt=0, description="The time limit of a job.")
    job_memory_bytes: int | None = Field(default=None, gt=0, description="The memory limit of a job (Linux).")
    lease_seconds: float = Field(default=10, gt=0, description="How long a silent worker keeps its job.")
    drain_seconds: int = Field(default=20, ge=0, description="How long requests in flight may take at shutdown.")
    model_cache_bytes: int = Field(default=512 * MIB, gt=0, description="Stored size of the models kept in memory.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="At `debug`, successful predictions are logged too."
    )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
