"""A real Dask cluster on loopback, under TLS, made with the commands of its manual."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from string import Template

from consortium import free_port, until

MANUAL = (Path(__file__).parents[1] / "docs" / "cluster.md").read_text()
CERTIFICATES, COMMANDS = re.findall(r"```sh\n(.*?)```", MANUAL, re.S)
SCHEDULER, EXPORT, WORKER = COMMANDS.replace("\\\n", "").splitlines()
ENVIRONMENT = dict(setting.split("=") for setting in EXPORT.split()[1:])


def make_certificates(folder):
    subprocess.run(["bash", "-ec", CERTIFICATES], cwd=folder, check=True, capture_output=True)
    names = {"ca": "ca.pem", "certificate": "node.pem", "key": "node.key"}
    return {setting: str(folder / "cluster" / name) for setting, name in names.items()}


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.settings = {"scheduler": f"tls://127.0.0.1:{self.port}", **make_certificates(folder)}

    def __enter__(self):
        self.start_scheduler()
        return self

    def __exit__(self, *_):
        for process in self.processes:
            self.kill(process)

    def start_scheduler(self):
        self.scheduler = self._start(SCHEDULER, "Scheduler at")

    @property
    def workers(self):
        return [one for one in self.processes if one is not self.scheduler and one.poll() is None]

    def add_workers(self, processes=1, *flags):
        """Later flags override the manual's."""
        return self._start(WORKER, "Starting established connection", processes, flags)

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    @property
    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    def _start(self, command, ready, processes=1, flags=()):
        line = Template(command)
        filled = line.substitute(SCHEDULER="127.0.0.1", WORKER="127.0.0.1", PORT=self.port, CORES=processes)
        program, *arguments = shlex.split(filled)
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [Path(sys.executable).with_name(program), *arguments, *flags],
                cwd=self.folder,
                env=os.environ | ENVIRONMENT | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.processes.append(process)
        until(lambda: process.poll() is not None or log.read_text().count(ready) >= processes)
        assert process.poll() is None, log.read_text()
        return process
