"""Makes a wheel that holds only the program, which installers put on the PATH as it is.

Usage: make_wheel.py INSTALLED_TREE VERSION PROCESSOR FOLDER
"""

import base64
import hashlib
import sys
import zipfile
from pathlib import Path

SUMMARY = "Sidecar proxy with sane timeouts, retries and deduplication for LLM calls"


def record_of(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(content)}\n"


def make_wheel(tree: Path, version: str, processor: str, folder: Path) -> None:
    name, tag = f"backstop_proxy-{version}", f"py3-none-manylinux_2_34_{processor}"
    program, info = f"{name}.data/scripts/backstop", f"{name}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: backstop-proxy\nVersion: {version}\nSummary: {SUMMARY}\n"
    metadata += "License: Apache-2.0\nDescription-Content-Type: text/markdown\n\n"
    files = {
        program: (tree / "bin/backstop").read_bytes(),
        f"{info}/LICENSE": (tree / "share/doc/backstop/copyright").read_bytes(),
        f"{info}/METADATA": metadata.encode() + (Path(__file__).parents[1] / "README.md").read_bytes(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: backstop\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    records = "".join(record_of(path, content) for path, content in files.items())
    files[f"{info}/RECORD"] = f"{records}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"{name}-{tag}.whl", "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path == program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    make_wheel(Path(sys.argv[1]), sys.argv[2], sys.argv[3], Path(sys.argv[4]))
