"""The DICOM service, its result objects and the `scolionode` command, which is its public interface."""

__all__: list[str] = []
