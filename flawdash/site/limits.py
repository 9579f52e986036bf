"""How much the dashboard accepts. docs/limits.md explains each figure."""

MIB = 1024 * 1024

UPLOAD_BYTES = 512 * MIB
FORM_BYTES = 32 * MIB  # a request's body, its files aside
FILES_PER_REQUEST = 100
UNPACKED_BYTES = 4096 * MIB
ARCHIVE_ENTRIES = 250_000
SNAPSHOT_BYTES = 512 * MIB  # of the files that are kept
PATH_CHARACTERS = 600
PATH_DEPTH = 64
LABELS_BYTES = 32 * MIB
IMPORTED_RUNS_BYTES = 128 * MIB  # of one import, its files together
RULES_BYTES = MIB
GIT_SECONDS = 600
GIT_BYTES = 2048 * MIB  # fetched, and still packed
XZ_MEMORY_BYTES = 256 * MIB
EXCLUDES = 200
