import json
import os
import secrets
import shutil
import subprocess

import httpx

from tests.support import ROOT, TLS
from tests.support.processes import free_port

IMAGE = os.environ.get("LOREBANK_IMAGE", "lorebank")


def docker(*arguments):
    try:
        return subprocess.run(
            ["docker", *arguments], check=True, capture_output=True, text=True
        ).stdout.strip()
    except subprocess.CalledProcessError as error:
        error.add_note(error.stderr[-4000:])
        raise


class Stack:
    """docker-compose.yml under a name and port of its own, on a copy of the examples."""

    def __init__(self, folder):
        self.projects = shutil.copytree(ROOT / "examples", folder / "projects")
        self.name = f"lorebank-test-{secrets.token_hex(4)}"
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.env = {
            # Without what an outer make was given, which is for pytest.
            **{name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "ARGS")},
            "COMPOSE_PROJECT_NAME": self.name,
            "LOREBANK_PROJECTS": str(self.projects),
            "LOREBANK_PORT": str(port),
        }

    def make(self, *arguments):
        subprocess.run(["make", "-C", ROOT, *arguments], env=self.env, check=True)

    def compose(self, *arguments, **options):
        return subprocess.run(
            [ROOT / "deploy/stack.sh", "compose", *arguments], env=self.env, check=True, **options
        )

    def containers(self, *services):
        labels = [f"project={self.name}"]
        return [
            container
            for extra in [[f"service={service}"] for service in services] or [[]]
            for container in docker(
                "ps", "-aq", *(f"--filter=label=com.docker.compose.{label}" for label in labels + extra)
            ).split()
        ]

    def do(self, verb, *services):
        docker(verb, *self.containers(*services))

    def inside(self, service, *command):
        return docker("exec", self.containers(service)[0], *command)

    def inspect(self):
        found = json.loads(docker("inspect", *self.containers()))
        return {each["Config"]["Labels"]["com.docker.compose.service"]: each for each in found}

    def readiness(self):
        try:
            return httpx.get(f"{self.url}/ready", trust_env=False, verify=TLS, timeout=20).json()
        except httpx.TransportError:
            return {"status": "unreachable", "parts": {}}

    def is_current(self):
        state = self.readiness()
        return state["status"] == "ready" and not state["pending"]
