"""Certificates for tests, from the openssl command."""

import shutil
import subprocess

import pytest


def make_certificates(folder):
    """NAME.pem and NAME.key for "ca", which signs "switch" and "client", and for "stranger"."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on PATH")
    for name in ("ca", "stranger", "switch", "client"):
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ]
        command += ["-noenc", "-subj", f"/CN={name}", "-keyout", f"{name}.key"]
        if name in ("switch", "client"):
            command += ["-CA", "ca.pem", "-CAkey", "ca.key"]
            command += ["-addext", f"subjectAltName=DNS:{name}.test"]
        subprocess.run(
            [*command, "-out", f"{name}.pem"], cwd=folder, check=True, capture_output=True
        )
