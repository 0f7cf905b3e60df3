"""Configuration. Each field is also the variable `ODDSMITH_<NAME>`."""

import re
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings

from oddsmith.limits import MIB, Limits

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
    files_url: str | None = Field(default=None, pattern=r"^s3://[^/]+", description="A bucket: `s3://bucket/prefix`.")
    s3_endpoint: str | None = Field(default=None, pattern=r"^https?://", description="The S3 server, if not Amazon's.")
    s3_region: str | None = Field(default=None, description="The bucket's region.")
    s3_access_key_id: str | None = Field(default=None, description="The S3 access key.", repr=False)
    s3_secret_access_key: str | None = Field(default=None, description="Its secret.", repr=False)
    outage_seconds: float = Field(
        default=300, ge=0, description="How long keys and aliases in memory are trusted while the database is down."
    )
    allow_unauthenticated: bool = Field(default=False, description="Serve beyond loopback although no key exists.")
    two_person: bool = Field(default=False, description="Only a key other than its maker's may make a version live.")
    allowed_hosts: str = Field(default="", description="Further names for `Host` and `Origin`, separated by commas.")
    path_prefix: str = Field(default="", pattern=r"^(/[A-Za-z0-9][\w.~-]*)*$", description="Where a proxy shows it.")
    trusted_proxies: str = Field(default="", description="Addresses or networks whose `X-Forwarded-*` are believed.")
    cors_origins: str = Field(default="", description="Origins whose pages may call the API, separated by commas.")
    keep_alive_seconds: int = Field(default=75, gt=0, description="How long an idle connection is kept.")
    stall_seconds: int = Field(default=30, gt=0, description="How long a caller may stall in sending or reading.")
    job_slots: int = Field(default=2, ge=1, description="Jobs that one worker runs at a time.")
    job_seconds: float = Field(default=3600, gt=0, description="The time limit of a job.")
    job_memory_bytes: int | None = Field(default=None, gt=0, description="The memory limit of a job (Linux).")
    worker_memory_bytes: int | None = Field(default=None, gt=0, description="What a worker's jobs may hold together.")
    short_job_seconds: float = Field(default=10, ge=0, description="A job's trial while long ones hold every slot.")
    log_backlog_rows: int = Field(default=200_000, gt=0, description="Decisions that may await a commit, per process.")
    log_wait_seconds: float = Field(default=5, gt=0, description="How long a prediction waits to be recorded.")
    lease_seconds: float = Field(default=10, gt=0, description="How long a silent worker keeps its job.")
    drain_seconds: int = Field(default=20, ge=0, description="How long requests in flight may take at shutdown.")
    model_cache_bytes: int = Field(default=512 * MIB, gt=0, description="Stored size of the models kept in memory.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="At `debug`, successful predictions are logged too."
    )

    @field_validator("path_prefix", mode="before")
    @classmethod
    def _one_leading_slash(cls, prefix: str) -> str:
        return f"/{prefix.strip('/')}".rstrip("/")

    @field_validator("s3_secret_access_key")
    @classmethod
    def _whole_key(cls, secret: str | None, found: ValidationInfo) -> str | None:
        if (secret is None) != (found.data.get("s3_access_key_id") is None):
            raise ValueError("set it and ODDSMITH_S3_ACCESS_KEY_ID together, or neither")
        return secret

    @field_validator("trusted_proxies")
    @classmethod
    def _networks(cls, proxies: str) -> str:
        for network in listed(proxies):
            ip_network(network)
        return proxies

    @field_validator("cors_origins")
    @classmethod
    def _origins(cls, origins: str) -> str:
        bare = [origin.rstrip("/") for origin in listed(origins)]
        if not all(re.fullmatch(r"\*|https?://[^/*]+", origin) for origin in bare):
            raise ValueError("give origins such as https://loans.example.com, with no path, or *")
        return ",".join(bare)


def listed(setting: str) -> list[str]:
    return setting.lower().replace(",", " ").split()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
