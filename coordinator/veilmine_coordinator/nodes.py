"""The simulation's nodes: one real `veilmine party run` process for each site, on loopback."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from veilmine.data.plan import resolve
from veilmine.errors import MemberError
from veilmine.files import write_private
from veilmine.study.identity import ROSTER_FILE
from veilmine.study.terms import Terms

_ANYTHING_GOES = {
    "min_count": 1,
    "min_sites": 2,
    "min_rows": 0,
    "min_key_bits": 2048,
    "allow_seed": True,
}
_EXIT_SECONDS = 3


@dataclass
class LocalNode:
    name: str
    home: Path
    data: Path
    process: asyncio.subprocess.Process | None = None

    def configure(self, terms: Terms, port: int) -> None:
        terms.roster.save(self.home / ROSTER_FILE)
        reading = resolve(terms.study.input)
        data = {
            "path": str(self.data.absolute()),
            "columns": ["*"],
            "names": reading.names,
            "encoding": reading.encoding,
        }
        config = {
            "coordinator": f"127.0.0.1:{port}",
            "policy": _ANYTHING_GOES,
            "datasets": {terms.study.dataset: data},
        }
        write_private(self.home / "site.toml", tomli_w.dumps(config))

    def release(self, study: str) -> Path:
        for file in self.home.glob(f"studies/{study}/release/*"):
            return file
        raise MemberError(f"The node of {self.name} stopped before it released its file.")

    async def keep_running(self, restarts: int) -> None:
        """Returns if the node ends by itself, and raises if it is killed more often than this."""
        for _ in range(restarts + 1):
            self._kill()
            with (self.home / "node.log").open("a") as log:
                # Its own session, so that Ctrl-C reaches only us.
                self.process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "veilmine", "party", "run"),
                    *("--home", self.home, "--simulated", "--json-logs"),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            if await self.process.wait() in (0, 2, 3, 4, 5):
                return
        raise MemberError(f"The node of {self.name} died, and was restarted {restarts} times.")

    async def stop(self, *, gently: bool) -> None:
        if self.process:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), _EXIT_SECONDS if gently else 0)
            self._kill()
            await self.process.wait()

    def said(self, level: str) -> list[str]:
        """One person runs every site here, so may read what each node told only its own operator."""
        lines = (self.home / "node.log").read_text(errors="replace").splitlines()
        entries = [json.loads(line) for line in lines if line.startswith('{"time"') and line.endswith("}")]
        return list(dict.fromkeys(entry["message"] for entry in entries if entry["level"] == level))

    def _kill(self) -> None:
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
