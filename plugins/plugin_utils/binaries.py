"""Finds the programs for a platform: those of a release, else built once from the sources."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

ROOT = Path(__file__).resolve().parents[2]
MAIN = "sanmint"
SYSTEMS = {"Linux": "linux", "Darwin": "darwin"}
MACHINES = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}
NEEDS_CGO = "sanmint-signer-pkcs11"


def platform_of(system: str, machine: str) -> str:
    """Return OS-ARCH for what uname prints."""
    if system not in SYSTEMS or machine not in MACHINES:
        message = f"sanmint runs on Linux and macOS, amd64 and arm64, and not on {system} {machine}"
        raise AnsibleActionFail(message)
    return f"{SYSTEMS[system]}-{MACHINES[machine]}"


def controller() -> str:
    """Return the controller's platform."""
    return platform_of(platform.system(), platform.machine())


def require(target: str) -> Path:
    """Return the main binary."""
    path = find(target, MAIN)
    if path is None:
        message = f"the collection in {ROOT} has no binary for {target}; install it again"
        raise AnsibleActionFail(message)
    return path


@functools.cache
def find(target: str, program: str) -> Path | None:
    """Return a program, or None if the collection cannot provide it."""
    shipped = ROOT / "plugins" / "bin" / target
    if (shipped / MAIN).is_file():
        return shipped / program if (shipped / program).is_file() else None
    package = ROOT if program == MAIN else ROOT / "cmd" / program
    if not (package / "main.go").is_file() or (program == NEEDS_CGO and target != controller()):
        return None
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "sanmint" / _sources_id() / target / program
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (path.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.is_file():
                _build(package, target, path)
    return path


@functools.cache
def _sources_id() -> str:
    """Name the state of the sources, so that an upgrade or an edit leads to a new build."""
    files = [ROOT / "go.mod", ROOT / "go.sum", ROOT / "main.go"]
    for tree in ("cmd", "internal", "modules", "pkg"):
        files += [Path(top, name) for top, _, names in os.walk(ROOT / tree) for name in names]
    digest = hashlib.sha256()
    for file in sorted(files):
        status = file.lstat()
        digest.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()[:16]


def _build(package: Path, target: str, path: Path) -> None:
    go = shutil.which("go")
    if go is None:
        message = (
            f"this copy of sanmint.pki has no {path.name} for {target}, and no go on PATH to build "
            "it with. Install Go on the controller, or install the collection from a release "
            "tarball, which holds the binaries"
        )
        raise AnsibleActionFail(message)
    Display().display(f"sanmint.pki: building {path.name} for {target}, once", stderr=True)
    system, _, machine = target.partition("-")
    cgo = "1" if path.name == NEEDS_CGO else "0"
    unfinished = path.with_suffix(".new")
    done = subprocess.run(
        [go, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", unfinished, "."],
        cwd=package,
        env={**os.environ, "GOOS": system, "GOARCH": machine, "CGO_ENABLED": cgo, "GOWORK": "off"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        message = (
            f"cannot build {path.name} for {target}; a release tarball needs no build:\n"
            f"{done.stderr}"
        )
        raise AnsibleActionFail(message)
    unfinished.rename(path)
