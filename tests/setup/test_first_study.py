"""A first study through a node that nobody has tuned."""

import pytest
import yaml
from click.testing import CliRunner

from scolio.synthetic.lateral_phantom import draw_lateral_phantom
from scolionode.cli import main
from scolionode.config.loading import load
from scolionode.dicom.private_block import read_study
from scolionode.service.node import Node
from scolionode.web.servers import serving
from tests.films import dx
from tests.nodes import archive, destination, send
from tests.servers import free_port


def shortest(path, pacs_port):
    keys = {"sources": [{"ae_title": "PACS"}], "destinations": [destination(pacs_port)], "spool": "spool"}
    path.write_text(yaml.safe_dump(keys | {"listen": {"port": free_port()}}))


def from_init(path, pacs_port):
    options = ["--config", path, "--port", free_port(), "--pacs-port", pacs_port]
    assert CliRunner().invoke(main, ["init", *map(str, options)]).exit_code == 0
    keys = yaml.safe_load(path.read_text())
    keys["web"]["port"] = free_port()
    path.write_text(yaml.safe_dump(keys))


@pytest.mark.parametrize("write", [shortest, from_init])
def test_a_frontal_and_a_lateral_film_get_one_report(tmp_path, write):
    frontal = dx()
    side = draw_lateral_phantom().pixels
    lateral = dx(side, PatientOrientation=["A", "F"], StudyInstanceUID=frontal.StudyInstanceUID)
    with archive() as pacs:
        write(tmp_path / "node.yaml", pacs.port)
        with Node(load(tmp_path / "node.yaml"), serving) as node:
            assert [send(node.port, film).Status for film in (frontal, lateral)] == [0, 0]
            report = read_study(pacs.results(frontal)["sr"])
    assert [each.Modality for each in pacs.received].count("SR") == 1
    assert [(film.view, film.status) for film in report.films] == [("frontal", "measured"), ("lateral", "measured")]
    assert report.revision == 1
