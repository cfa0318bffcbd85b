"""Where the node keeps its record and its files."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from scolionode.config.fields import FilePath, Secret, Section, beside_the_file


class S3Settings(Section):
    """What is left out comes from the usual AWS variables and files."""

    endpoint: str | None = None
    region: str | None = Field(default=None, pattern=r"^[a-zA-Z0-9-]+$")
    access_key: Secret | None = None
    secret_key: Secret | None = None
    instance_role: bool = False
    """Whether to ask Amazon's instance metadata for the keys."""
    ca: FilePath | None = None

    @field_validator("endpoint")
    @classmethod
    def _is_server(cls, endpoint: str) -> str:
        if not re.fullmatch(r"https?://([a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(:\d{1,5})?/?", endpoint, re.I | re.ASCII):
            raise ValueError("write the server's address alone, such as https://s3.example.org:9000")
        return endpoint

    @model_validator(mode="after")
    def _has_both_keys(self) -> Self:
        if bool(self.access_key) != bool(self.secret_key):
            raise ValueError("give both access_key and secret_key")
        return self


class StoreSettings(Section):
    never_blank = ("database", "storage")

    spool: Annotated[FilePath, Field(default=Path("spool"), validate_default=True)]
    database: Secret | None = None
    """A PostgreSQL URL. Without it, SQLite in the spool."""
    storage: str | None = None
    """A folder, or an `s3://` URL. Without it, the spool."""
    s3: S3Settings = S3Settings()

    @property
    def bucket(self) -> str | None:
        """The storage, if it is an `s3://` URL."""
        return self.storage if self.storage and self.storage.startswith("s3://") else None

    @field_validator("database")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("write a URL such as postgresql://USER:PASSWORD@HOST/NAME")
        return url

    @field_validator("storage")
    @classmethod
    def _is_folder_or_bucket(cls, storage: str, info: ValidationInfo) -> str:
        if "://" not in storage:
            return str(beside_the_file(Path(storage), info))
        # Messages quote it, so it must not hold a login.
        if not (url := re.fullmatch(r"s3://([\w.-]+(/[^?#@]*)?)", storage, re.I | re.ASCII)):
            raise ValueError("write a folder, or s3://BUCKET/PREFIX with the server and its keys under s3")
        return f"s3://{url[1]}"

    @model_validator(mode="after")
    def _database_has_storage(self) -> Self:
        if self.database and not self.storage:
            raise ValueError("storage: with database, add the folder or the s3:// URL that all nodes share")
        if self.s3.model_fields_set and not self.bucket:
            raise ValueError("storage: with s3, name the bucket as s3://BUCKET/PREFIX")
        return self
