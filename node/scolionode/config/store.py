"""Where the node keeps its record and its files."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from scolionode.config.fields import FilePath, Secret, Section, beside_the_file


class StoreSettings(Section):
    never_blank = ("database", "storage")

    spool: Annotated[FilePath, Field(default=Path("spool"), validate_default=True)]
    database: Secret | None = None
    """A PostgreSQL URL. Without it, SQLite in the spool."""
    storage: str | None = None
    """A folder, or an `s3://` URL. Without it, the spool."""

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
        if urlsplit(storage).scheme != "s3" or not urlsplit(storage).netloc:
            raise ValueError("write a folder, or a URL such as s3://BUCKET/PREFIX")
        return storage

    @model_validator(mode="after")
    def _database_has_storage(self) -> Self:
        if self.database and not self.storage:
            raise ValueError("storage: with database, add the folder or the s3:// URL that all nodes share")
        return self
