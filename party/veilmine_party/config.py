"""`site.toml`: where the coordinator is, which data may be used, and the limits that this site insists on."""

import re
from pathlib import Path

from pydantic import Field, field_validator

from veilmine.study.roster import Name
from veilmine.study.stored import Document, Strict

ALL_COLUMNS = "*"


class Policy(Strict):
    min_count: int = Field(default=11, ge=1)
    """No itemset that fewer patients hold may count as frequent."""
    min_sites: int = Field(default=3, ge=2)
    """For horizontal studies. With two, each site's results are about the one other."""
    min_sites_vertical: int = Field(default=2, ge=2)
    min_rows: int = Field(default=100, ge=0)
    min_key_bits: int = Field(default=3072, ge=2048)
    min_k: int = Field(default=1, ge=1)
    """Above 1, a release must be k-anonymous in the data set's quasi-identifiers."""
    allow_seed: bool = False
    """A seed in the study file would let everyone repeat this site's secret choices."""


class Data(Strict):
    """One data set. How its file is laid out is for the site to say, never the study."""

    path: Path
    columns: tuple[str, ...] = ()
    """The columns that a study may mine, filter on and release."""
    identifier: str | None = None
    """A column that a study may use to link or group rows, and for nothing else."""
    quasi_identifiers: tuple[str, ...] = ()
    """The columns that `min_k` is about. If none are listed, every column is one."""
    names: tuple[str, ...] = ()
    encoding: str = "utf-8"
    mapping: Path | None = None
    private_rules: Path | None = None
    """Rules that are hidden before any joint work, and that no one else hears of."""

    @property
    def offered(self) -> tuple[str, ...]:
        return *self.columns, *filter(None, [self.identifier])

    def places(self, home: Path) -> tuple[Path, Path | None]:
        """The data and its mapping."""
        return home / self.path, home / self.mapping if self.mapping else None


class Cluster(Strict):
    """The site's own Dask cluster. Keys and rows reach its workers."""

    scheduler: str
    ca: Path
    certificate: Path
    key: Path
    patience: int = Field(default=60, ge=1)
    """Seconds to wait for a scheduler that does not answer, or has no worker."""

    @field_validator("scheduler")
    @classmethod
    def _is_encrypted(cls, address: str) -> str:
        if not address.startswith("tls://") or not _is_address(address.removeprefix("tls://")):
            raise ValueError("keys and rows reach the cluster, so it must use TLS: write tls://HOST:PORT")
        return address


class SiteConfig(Document):
    coordinator: str
    proxy: str | None = None
    health_port: int | None = Field(default=None, ge=1, le=65535)
    workers: int | None = Field(default=None, ge=1)
    cluster: Cluster | None = None
    policy: Policy = Policy()
    datasets: dict[Name, Data] = Field(default_factory=dict)

    @field_validator("coordinator")
    @classmethod
    def _is_coordinator(cls, address: str) -> str:
        if not _is_address(address):
            raise ValueError("write it as HOST:PORT, such as hub.example.org:8470")
        return address

    @field_validator("proxy")
    @classmethod
    def _is_proxy(cls, proxy: str) -> str:
        if not re.fullmatch(r"http://\S+", proxy):
            raise ValueError("write it as http://HOST:PORT, or http://USER:PASSWORD@HOST:PORT")
        return proxy


def _is_address(address: str) -> bool:
    found = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):([0-9]{1,5})", address)
    return bool(found and 0 < int(found[2]) < 1 << 16)
