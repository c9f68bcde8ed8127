"""A large upload is received into a temporary file, without ever filling the disk."""

from contextlib import suppress

from django.core.files.uploadhandler import TemporaryFileUploadHandler

from predictor.services import storage


class DiskUploadHandler(TemporaryFileUploadHandler):
    """Stops an upload, and removes its file, before it takes the disk's reserve."""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        try:
            storage.require_room(len(raw_data))
            self.file.write(raw_data)
        except Exception:
            # Django would leave the partial file open, and on the disk, until the next garbage collection.
            with suppress(OSError):
                self.upload_interrupted()
            raise
