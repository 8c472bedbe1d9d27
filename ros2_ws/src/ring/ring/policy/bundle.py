"""Finding a bundle's folder, and checking that it is whole before anything in it runs."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import platformdirs
from pydantic import ValidationError

from ring.errors import InputError
from ring.files import replacing
from ring.policy.manifest import FORMAT, FORMAT_VERSION, MANIFEST_FILE, PLAIN_VERSION, Manifest

MAX_MANIFEST_BYTES = 1 << 20


def locate(name_or_path: str | Path) -> Path:
    """The folder that `sim`, `official` or a path stands for, whether or not it exists."""
    if name_or_path == "sim":
        return Path(__file__).parent / "bundles" / "sim"
    if name_or_path == "official":
        return platformdirs.user_data_path("ring") / "bundles" / "official"
    return Path(name_or_path).expanduser()


def read_manifest(name_or_path: str | Path) -> Manifest:
    """A bundle's manifest. This is quick: it reads none of the other files."""
    folder = locate(name_or_path)
    if name_or_path == "official" and not folder.exists():
        raise InputError(f"The official policy is not in {folder} yet. Make it with: ring export official")
    fields = read_manifest_fields(folder)
    if fields.get("format_version") not in (PLAIN_VERSION, FORMAT_VERSION):
        raise InputError(
            f"The bundle {folder} has format version {fields.get('format_version')}, and this ring reads "
            f"versions {PLAIN_VERSION} and {FORMAT_VERSION}. Upgrade ring, or export the checkpoint again."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(folder, ": ".join([MANIFEST_FILE, *map(str, first["loc"]), first["msg"]])) from error


def read_manifest_fields(folder: Path) -> dict[str, object]:
    """The raw manifest of a bundle of any format version. Raises InputError if `folder` is no bundle."""
    try:
        with (folder / MANIFEST_FILE).open("rb") as file:
            text = file.read(MAX_MANIFEST_BYTES + 1)
        if len(text) > MAX_MANIFEST_BYTES:
            raise damaged(folder, f"{MANIFEST_FILE} is larger than {MAX_MANIFEST_BYTES} bytes")
        fields = json.loads(text)
    except OSError as error:
        raise InputError(
            f"{folder} is not a policy bundle ({MANIFEST_FILE}: {error.strerror}). "
            "Give sim, official, or a folder written by ring export."
        ) from error
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST_FILE} is not JSON") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f"{folder} is not a policy bundle: ring export did not write its {MANIFEST_FILE}.")
    return fields


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Without what is new in version 2 where that is unused, so that version 1 stays what it was."""
    unused = {"tuned_on"} if manifest.format_version == PLAIN_VERSION else None
    with replacing(folder / MANIFEST_FILE) as draft:
        draft.write_text(manifest.model_dump_json(indent=2, exclude=unused) + "\n", encoding="utf-8")


def verify_files(folder: Path, manifest: Manifest, names: Iterable[str]) -> None:
    if cause := find_checksum_error(folder, manifest.sha256, names):
        raise damaged(folder, cause)


def find_checksum_error(directory: Path, checksums: Mapping[str, str], names: Iterable[str]) -> str:
    """Describes the first of `names` that is unreadable or differs from its checksum. Empty if none does."""
    for name in names:
        try:
            if sha256(directory / name) != checksums[name]:
                return f"{name} does not match its checksum"
        except OSError as error:
            return f"{name}: {error.strerror}"
    return ""


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The bundle {folder} is damaged ({cause}). Copy or export it again.")
