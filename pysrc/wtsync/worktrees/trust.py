"""Records the user's consent to the lifecycle scripts in a repository's settings file."""

from pathlib import Path

from wtsync import paths, storage
from wtsync.errors import WtsyncError
from wtsync.filesystem import JsonObject
from wtsync.git.repository import Repo
from wtsync.settings import WorktreeSettings
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.storage import installation


def is_trusted(repo: Repo, settings: WorktreeSettings) -> bool:
    return not settings.repository_scripts or read_trusted_scripts(repo) == settings.repository_scripts


def require_trust(repo: Repo, settings: WorktreeSettings) -> None:
    if not is_trusted(repo, settings):
        state = "have changed since they were trusted" if read_trusted_scripts(repo) else "are not trusted yet"
        message = f"the commands in {repo.source_checkout / PROJECT_SETTINGS_FILE} {state}"
        raise WtsyncError(message, "To review and allow them, run in a terminal: wtsync trust")


def read_trusted_scripts(repo: Repo) -> JsonObject:
    record = storage.read_record(installation.TrustRecord, _get_trust_file(repo))
    return record.scripts if record else {}


def record_trust(repo: Repo, scripts: JsonObject) -> None:
    storage.write_record(_get_trust_file(repo), installation.TrustRecord(scripts))


def _get_trust_file(repo: Repo) -> Path:
    return paths.create_private_directory("trusted") / f"{repo.slug}.json"
