import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from scolio.landmarks.heads import decode
from scolio.landmarks.manifest import Graph
from scolio.landmarks.maps import unmirrored
from scolio.landmarks.spine import Spine, half_plates, midpoints
from scolio.landmarks.views import STRIDE, mirror, move_corners, spine_view
from scolio.runtime.cpu import CpuRuntime
from scolio.synthetic.phantom import draw_phantom
from scoliotrain.errors import TrainingError
from scoliotrain.export.onnx_graph import export_network
from scoliotrain.networks import build_network
from scoliotrain.networks.attention import SwinBlock
from scoliotrain.networks.backbones import ResNetStem
from scoliotrain.preset import PRESETS, Attention, Backbone, Losses, load_preset
from scoliotrain.train.losses import constraint_error, heatmap_error, heatmaps, losses
from tests.data.labelled import TINY, drawn, write_preset

DOUBLE_CURVE = np.array([-2, -5, -2, 7, 15, 12, 6, -1, -8, -14, -17, -14, -7, 1, 7, 10, 5])
VARIANTS = sorted(f"ablation/{path.stem}" for path in PRESETS.glob("ablation/*.yaml"))


def in_view(spine, size):
    return move_corners(spine_view(spine.corners, size, 0.9), spine.corners)


def test_the_first_papers_backbone_has_its_published_size():
    network = build_network(load_preset("hrnet18-swin").networks["spine"], 18)
    assert sum(p.numel() for p in network.backbone.parameters()) == pytest.approx(9.56e6, rel=0.002)
    assert network.channels["heat"] == network.channels["vector"] == 2


def test_the_second_papers_heads():
    networks = load_preset("spinehrformer").networks
    assert [build_network(config, 18).channels for config in networks.values()] == [{"heat": 72}, {"heat": 1}]


@pytest.mark.parametrize("name", ["hrnet18-swin-small", "spinehrformer-small", *VARIANTS])
def test_every_weight_learns_and_the_export_agrees(name, tmp_path):
    for config in load_preset(name).networks.values():
        config = config.model_copy(update={"size": (128, 64)})
        torch.manual_seed(0)
        network, image = build_network(config, 17), torch.randn(2, 1, 128, 64)
        corners = torch.tensor(in_view(drawn(0).spine, config.size)).float().expand(2, -1, -1, -1)
        batch = {"corners": corners, "seen": torch.ones(2, 17), "ends": torch.ones(2, 17), "jitter": torch.zeros(2)}
        batch |= {"view": torch.zeros(2), "sure": torch.ones(2, 17)}
        sum(losses(config, network(image), batch).values()).backward()
        # Several processes can only train a network that uses every weight which is not frozen.
        trained = [p for p in network.parameters() if p.requires_grad]
        assert trained and all(p.grad is not None and p.grad.isfinite().all() for p in trained)
        graph = Graph(head=config.head, size=config.size, batch=2, normalisation="standard")
        export_network(network, graph, tmp_path / "network.onnx")
        exported = CpuRuntime(tmp_path / "network.onnx", 1, exact=True).run(image.numpy())
        for key, value in network(image).items():
            np.testing.assert_allclose(exported[key], value.detach(), atol=0.01 * float(value.detach().abs().max()))


def test_shifted_windows_do_not_see_across_the_edge():
    torch.manual_seed(0)
    block = SwinBlock(Attention(kind="swin", width=8, heads=2, window=4), (8, 8), shifted=True)

    def reach(row, column):
        features = torch.randn(1, 8, 8, 8, requires_grad=True)
        block(features)[0, row, column, 0].backward()
        cells = (features.grad[0].abs().sum(dim=-1) > 1e-20).nonzero()
        return cells.amin(dim=0).tolist(), cells.amax(dim=0).tolist()

    assert reach(3, 3) == ([2, 2], [5, 5])
    assert reach(0, 7) == ([0, 6], [1, 7])


def test_the_heatmap_error_weighs_landmarks_by_tau():
    assert heatmap_error(torch.tensor([0.5, 0.5]), torch.tensor([0.0, 1.0]), 50).tolist() == [0.25, 12.5]


def test_a_forgiving_loss_halves_the_pull_of_a_label_that_far_off():
    def pull(degrees):
        config = load_preset("default").networks["vertebra"].model_copy(update={"losses": Losses(forgive=4)})
        angle, zeros = torch.full((1, 2), degrees, requires_grad=True), torch.zeros(1, 2)
        outputs = {"angle": angle, "spread": zeros, "middle": zeros, "width": zeros, "metal": zeros[:, 0]}
        batch = {"corners": torch.tensor([[[0.0, 0], [40, 0], [0, 30], [40, 30]]]), "metal": zeros[:, 0]}
        batch["sure"] = torch.ones(1)
        sum(losses(config, outputs, batch).values()).backward()
        return float(angle.grad[0, 0])

    assert pull(4.0) == pytest.approx(pull(0.001) / 2, rel=0.001)


def test_pretrained_weights_of_another_depth_are_refused(tmp_path):
    weights = ResNetStem(Backbone(stem="resnet34")).state_dict()
    save_file(weights, path := str(tmp_path / "resnet34.safetensors"))
    stem = ResNetStem(Backbone(stem="resnet34"))
    stem.load_pretrained(path)
    assert torch.equal(stem.layer3[5].conv2.weight, weights["layer3.5.conv2.weight"])
    with pytest.raises(TrainingError, match="not of the preset's `stem`"):
        ResNetStem(Backbone(stem="resnet18")).load_pretrained(path)


def test_the_constraint_spares_a_true_spine_and_small_departures():
    spine = draw_phantom(np.full(17, 12.0), rows=300).spine
    angles, middles = torch.tensor(spine.angles)[None], torch.tensor(midpoints(spine.corners))[None]
    angles[0, 3] += 1
    angles[0, 8] -= 5
    expected = [5.0 * (level == 8) for level in range(1, 16)]
    assert constraint_error(angles.deg2rad(), middles)[0].rad2deg().tolist() == pytest.approx(expected, abs=0.01)


def ideal_maps(head, corners, size):
    points = torch.tensor(corners)
    points = points.transpose(0, 1) if head == "corners" else points.reshape(-1, 1, 2)
    return {"heat": heatmaps(points[None], torch.ones(1, 1, 1), np.array(size) // STRIDE, 1.0)[0].numpy()}


@pytest.mark.parametrize("head", ["corners", "landmarks"])
@pytest.mark.parametrize("steepness", [0, 1, 2.5])
def test_corner_heatmaps_decode_to_their_spine(head, steepness):
    size = (512, 256)
    spine = draw_phantom(steepness * DOUBLE_CURVE, rows=300).spine
    corners = in_view(spine, size)
    graph = Graph(head=head, size=size, batch=2, normalisation="standard")
    maps = unmirrored(ideal_maps(head, move_corners(mirror(size), corners), size), head)
    np.testing.assert_allclose(decode(maps, graph, 17).corners, corners, atol=0.1)


def test_a_missed_corner_shifts_no_level():
    size, spine = (512, 256), drawn(0).spine
    corners = in_view(spine, size)
    maps = ideal_maps("landmarks", corners, size)
    maps["heat"][4 * 8 + 1] = 0
    found = decode(maps, Graph(head="landmarks", size=size, batch=2, normalisation="standard"), 17).corners
    np.testing.assert_allclose(np.delete(found, 8, axis=0), np.delete(corners, 8, axis=0), atol=0.1)
    assert np.abs(found[8] - corners[8]).max() < 0.5 * np.linalg.norm(half_plates(corners[8])[0])
    np.testing.assert_allclose(Spine(spine.levels, found).angles, spine.angles, atol=5)


def test_a_corner_that_lies_astray_tilts_no_endplate():
    size, spine = (512, 256), drawn(0).spine
    corners = in_view(spine, size)
    corners[0, 1, 1] -= 1.2 * np.linalg.norm(half_plates(corners[0])[0])
    graph = Graph(head="landmarks", size=size, batch=2, normalisation="standard")
    found = decode(ideal_maps("landmarks", corners, size), graph, 17).corners
    np.testing.assert_allclose(Spine(spine.levels, found).angles, spine.angles, atol=5)


def test_a_preset_extends_a_file_beside_it(tmp_path):
    write_preset(tmp_path / "base.yaml", name="base")
    (tmp_path / "our site.yaml").write_text("\ufeffextends: base.yaml\nnetworks: {spine: {optimiser: {rate: 1e-4}}}")
    preset = load_preset(tmp_path / "our site.yaml")
    settings = preset.networks["spine"].optimiser
    assert (preset.name, settings.rate, settings.kind) == ("our-site", 1e-4, "muon")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"networks": {"spine": TINY | {"size": [100, 64]}}}, "multiples of 32"),
        ({"networks": {"spine": TINY | {"optimizer": {}}}}, "networks.spine.optimizer"),
        ({"networks": {"spine": TINY | {"backbone": {"stages": [1]}}}}, "the stem gives 1"),
        ({"networks": {"spine": TINY | {"attention": {"kind": "swin", "stride": 32}}}}, "no branch at stride 32"),
        ({"networks": {"spine": TINY | {"head": "ends"}}}, "must be midpoints or"),
        ({"networks": {"ends": TINY | {"head": "ends"}}}, "needs a `spine`"),
        ({"extends": "bad.yaml"}, "extends itself"),
        ({"extends": "hrnet18"}, "hrnet18-swin, hrnet18-swin-small"),
    ],
)
def test_faults_of_a_preset_are_named(tmp_path, settings, cause):
    with pytest.raises(TrainingError, match=cause):
        load_preset(write_preset(tmp_path / "bad.yaml", **settings))
