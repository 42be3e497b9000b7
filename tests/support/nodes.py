"""Ray nodes in network namespaces of their own, joined by a bridge and with no route out."""

import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from support.driving import Started, wait_until

HEAD = "10.77.0.1:6379"
RAY = [sys.executable, "-u", "-m", "ray.scripts.scripts"]


class Node:
    def __init__(self, holder, env):
        self.holder, self.env = holder, env
        self.prefix = ["nsenter", "-t", str(holder.pid), "-n", "-m", "--"]
        self.ray = None

    def shell(self, script, *arguments):
        subprocess.run([*self.prefix, "sh", "-ec", script, "sh", *map(str, arguments)], check=True)

    def start(self, command, **options):
        return Started([*self.prefix, *command], env=self.env, **options)


class Network(ExitStack):
    """Only the first node sees `folder`. Each other has an empty one of its own in its place."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._count, self._token = Path(folder), 0, secrets.token_hex(16)
        self._switch = self._namespace({})
        self._switch.shell("ip link add bridge0 type bridge; ip link set bridge0 up")

    def add(self, cores, env=(), flags=()):
        self._count += 1
        number, home = self._count, self._folder / "home"
        settings = dict.fromkeys(("HOME", "TMPDIR", "RAY_TMPDIR"), str(home)) | {
            "RAY_AUTH_TOKEN": self._token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        }
        node = self._namespace(settings | dict(env))
        self._switch.shell(
            "ip link add port$1 type veth peer name eth0 netns $2; ip link set port$1 master bridge0 up",
            *(number, node.holder.pid),
        )
        node.shell("ip link set lo up; ip address add 10.77.0.$1/24 dev eth0; ip link set eth0 up", number)
        node.shell("mount -t tmpfs none /dev/shm")
        if number > 1:
            node.shell('mount -t tmpfs none "$1"', self._folder)
        # With this file, Ray's API server does not probe cloud metadata services.
        node.shell('mkdir -p "$1"; echo {} > "$1/ray_bootstrap_config.yaml"', home)
        role = ["--address", HEAD] if number > 1 else ["--head", *(flags or ["--include-dashboard=false"])]
        resources = ["--num-cpus", cores, "--num-gpus", 0, "--resources", '{"TPU": 0}']
        command = [*RAY, "start", "--block", *role, *resources, "--node-ip-address", f"10.77.0.{number}"]
        node.ray = self.enter_context(
            node.start([*command, "--object-store-memory", 2**27], stderr=subprocess.STDOUT)
        )
        assert any("runtime started" in line for line in node.ray.stdout), "Ray did not start"
        return node

    def _namespace(self, env):
        holder = self.enter_context(Started(["unshare", "-nm", "sleep", "infinity"]))
        wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", 30)
        return Node(holder, env)
