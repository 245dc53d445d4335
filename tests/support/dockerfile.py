"""The Dockerfile's own instructions, carried out in a folder, for want of a container engine.

This Python stands in for the base image, and the build argument PREFIX moves the installation.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

ROOT = Path(__file__).parents[2]

# How this machine reaches its package indices. Nothing else of the environment gets in.
_NETWORK = re.compile(r"PIP_.*|HF_.*|SSL_CERT_.*|.*_CA_BUNDLE|.*_PROXY|HOME", re.IGNORECASE)


@dataclass
class Image:
    env: dict
    files: list = field(default_factory=list)
    settings: dict = field(default_factory=dict)  # USER, EXPOSE, ENTRYPOINT and CMD.

    def command(self):
        return json.loads(self.settings["ENTRYPOINT"]) + json.loads(self.settings["CMD"])


def instructions():
    text = re.sub(r"(?m)^\s*#.*\n", "", (ROOT / "Dockerfile").read_text()).replace("\\\n", "")
    return [line.split(None, 1) for line in text.splitlines() if line.strip()]


def build(folder, **build_args):
    """The last stage. As in a real build, only what it copies is left of the others."""
    base = folder / "base"
    base.mkdir()
    (base / "python").symlink_to(Path(sys.executable).resolve())
    network = {name: value for name, value in os.environ.items() if _NETWORK.fullmatch(name)}
    stages, image, args, workdir = {}, Image({}), {}, folder

    for verb, rest in instructions():
        if verb == "RUN":
            env = network | args | image.env
            subprocess.run(["/bin/sh", "-c", rest], cwd=workdir, env=env, check=True)
            continue
        if verb in ("USER", "EXPOSE", "ENTRYPOINT", "CMD"):
            image.settings[verb] = rest
            continue
        words = [Template(word).safe_substitute(args | image.env) for word in shlex.split(rest)]
        if verb == "FROM":
            parent = stages.get(words[0], Image({"PATH": f"{base}:{os.defpath}"}))
            image = stages[words[-1] if "AS" in words else None] = Image(dict(parent.env))
            args = {}
        elif verb == "ARG":
            name, _, default = words[0].partition("=")
            args[name] = str(build_args.get(name, default))
        elif verb == "ENV":
            image.env.update(word.split("=", 1) for word in words)
        elif verb == "WORKDIR":
            workdir = folder / words[0].lstrip("/")
            workdir.mkdir()
        elif verb == "COPY" and words[0].startswith("--from="):
            assert words[1] == words[2], "stages share one folder here, so nothing can move"
            image.files.append(Path(words[1]))
        else:
            assert verb == "COPY", f"{verb} is not carried out here"
            _copy(words[:-1], workdir / words[-1])
    shutil.rmtree(workdir)
    return image


def _copy(sources, target):
    context = (ROOT / ".dockerignore").read_text().split()
    for source in sources:
        assert f"!{source}" in context, f".dockerignore keeps {source} out of the build"
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, target, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, target)
