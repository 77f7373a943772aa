"""Machines on this one: each has its own network, processes, host name, home and /tmp."""

import shlex
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import ROOT
from tests.support.studies import family, kill, living
from tests.support.waiting import PATIENCE, wait_for

HOME = "/mnt/home"
PACKAGES = "/mnt/packages"  # this environment's, in place of a registry


def sh(script):
    subprocess.run(["bash", "-euc", script], check=True)


class Machine:
    """Joined to the bridge `lan`. It sees neither the checkout nor another machine's files."""

    def __init__(self, lab, name, address):
        self.name, self.address, self.disk = name, address, lab / name
        self.home = self.disk / "home"
        for folder in ("home/.ssh", "packages", "tmp"):
            (self.disk / folder).mkdir(parents=True)
        for source, target in [("key", "wmocc"), ("key.pub", "authorized_keys")]:
            sh(f"cp -p {lab / source} {self.home / '.ssh' / target}")
        (self.home / ".profile").write_text("")
        (self.home / ".bashrc").write_text("")
        passwd = f"root:x:0:0::{HOME}:/bin/bash\nsshd:x:100:65534::/run/sshd:/bin/false\n"
        (self.disk / "passwd").write_text(passwd)
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost\n{address} {name}\n")
        (self.disk / "shadow").write_text("root:*:1::::::\n")
        boot = f"""
            mount --bind {self.disk} /mnt
            mount --bind {shlex.quote(sysconfig.get_path("purelib"))} {PACKAGES}
            for file in passwd shadow hosts; do mount --bind /mnt/$file /etc/$file; done
            for hidden in {shlex.quote(str(ROOT))} /run /dev/shm; do
                [ ! -d "$hidden" ] || mount -t tmpfs tmpfs "$hidden"
            done
            mount --bind /mnt/tmp /tmp
            hostname {name}; ip link set lo up; mkdir /run/sshd; cd /; touch /mnt/booted
            exec /usr/sbin/sshd -D -f /dev/null -h {HOME}/.ssh/wmocc -o StrictModes=no \\
                -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no -E /mnt/sshd.log
        """
        namespaces = ["--net", "--pid", "--uts", "--mount-proc", "--fork", "--kill-child"]
        self.process = subprocess.Popen(["unshare", *namespaces, "bash", "-euc", boot])
        wait_for((self.disk / "booted").exists, self.process)
        self.pid = family(self.process)[1].pid
        sh(f"""
            ip link add {name} type veth peer name eth0 netns {self.pid}
            ip link set {name} master lan up
        """)
        self.run(f"ip addr add {address}/24 dev eth0 && ip link set eth0 up")
        self.run("ip route add default via 192.0.2.1")  # where nothing answers
        self._provide_python()

    def _provide_python(self):
        """As at a site without a registry: the environment is there, all but this project."""
        python = Path(sys.executable).resolve()
        self.run(f"{python} -m venv --without-pip ~/wmocc/venv")
        [packages] = self.home.glob("wmocc/venv/lib/*/site-packages")
        (packages / "site.pth").write_text(PACKAGES)
        ray = self.home / "wmocc/venv/bin/ray"
        ray.write_text(f"#!{HOME}/wmocc/venv/bin/python\nimport ray.scripts.scripts as s\ns.main()")
        ray.chmod(0o755)
        (self.home / ".bashrc").write_text("export PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=0\n")

    def start(self, command):
        enter = ["nsenter", "--target", str(self.pid), "--net", "--pid", "--uts", "--mount"]
        env = {"HOME": HOME, "PATH": f"{HOME}/wmocc/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        return subprocess.Popen(
            [*enter, "bash", "-c", f"cd; {command}"],
            env=env | {"RAY_USAGE_STATS_ENABLED": "0"},
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, command):
        process = self.start(command)
        output = process.communicate(timeout=PATIENCE)[0]
        assert process.returncode == 0, output
        return output

    def has_joined(self):
        return bool(self._each(lambda process: process.name() == "raylet"))

    def send_signal(self, number):
        self._each(lambda process: process.send_signal(number))

    def _each(self, action):
        chosen = []
        for process in living(family(self.process)[1:]):
            with suppress(psutil.NoSuchProcess):
                chosen += [process] if action(process) else []
        return chosen

    def pull_plug(self):
        kill(family(self.process))
        self.process.wait()
