"""Usage: bundle_licence.py RECORD.json FOLDER

Puts the licence of an installed conda package in FOLDER: its name and origin, and its texts.
"""
import json
import shutil
import sys
from pathlib import Path


def main(record_path: str, folder: str) -> None:
    record = json.loads(Path(record_path).read_text(encoding="utf-8"))
    package = Path(record["extracted_package_dir"])
    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)
    (target / "ORIGIN").write_text(
        f"{record['name']} {record['version']} from conda-forge, under {record['license']}\n",
        encoding="utf-8")
    # GCC's packages have their texts among their files, and the others in their metadata.
    for texts in (package / "info/licenses", package / "share/licenses"):
        if texts.is_dir():
            shutil.copytree(texts, target, dirs_exist_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
