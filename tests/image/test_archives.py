import zipfile
from io import BytesIO

import numpy as np
import pytest

from scolio.errors import UnreadableError
from scolio.image import archives
from scolio.image.header import read_header
from scolio.image.reading import read
from scolio.image.streams import unpacked
from tests.films import dx
from tests.image.encodings import picture, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def zipped(path, entries, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return str(path)


def film(grey, **attributes):
    return saved(dx(grey, **attributes)).getvalue()


def test_an_export_with_one_film_is_that_film(grey, tmp_path):
    extras = [("DICOMDIR", film(grey)), ("viewer/logo.png", picture(grey, "PNG")), ("__MACOSX/._IM1", film(grey))]
    path = zipped(tmp_path / "export", [("DICOM/IM1", film(grey)), ("README.TXT", "notes"), *extras])
    assert unpacked(path) == [f"{path}/DICOM/IM1"]
    for source in (path, f"{path}/DICOM/IM1", BytesIO((tmp_path / "export").read_bytes())):
        assert np.array_equal(read(source).pixels, read(dx(grey)).pixels)


def test_every_film_gets_a_path_of_its_own_inside_the_zip(grey, tmp_path):
    names = ["../../up", "/root", "a\\b", "twice", "twice"]
    path = zipped(tmp_path / "a.zip", [(name, film(grey, PatientID=str(n))) for n, name in enumerate(names)])
    assert [found.removeprefix(path) for found in unpacked(path)] == ["/up", "/root", "/a/b", "/twice", "/twice-4"]
    assert [read_header(found).PatientID for found in unpacked(path)] == list("01234")
    with pytest.raises(UnreadableError, match="holds 5 files"):
        read(path)


def test_pictures_count_where_there_is_no_dicom(grey, tmp_path):
    assert read(zipped(tmp_path / "a.zip", [("film.bmp", picture(grey, "BMP"))])).pixels.shape == grey.shape


def test_zip_files_that_are_not_read(grey, tmp_path, monkeypatch):
    def reason(path):
        with pytest.raises(UnreadableError) as raised:
            read(*unpacked(str(path)))
        return str(raised.value)

    path = tmp_path / "a.zip"
    assert "no film" in reason(zipped(path, [("notes.txt", "notes")]))
    assert "Deflate" in reason(zipped(path, [("a", film(grey))], zipfile.ZIP_BZIP2))
    zipped(path, [("a", film(grey))])
    whole = path.read_bytes()
    entry = whole.index(b"PK\x01\x02")
    for damaged, cause in (
        (whole[: len(whole) // 2], "cut short"),
        (whole[: entry + 8] + b"\x01" + whole[entry + 9 :], "password"),
        (whole[: entry + 24] + (2**30).to_bytes(4, "little") + whole[entry + 28 :], "limit of 512 MB"),
    ):
        path.write_bytes(damaged)
        assert cause in reason(path)
    monkeypatch.setattr(archives, "MAX_ZIP_ENTRIES", 1)
    assert "entries" in reason(zipped(path, [("a", film(grey)), ("b", film(grey))]))
