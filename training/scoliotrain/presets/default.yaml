description: The shipped networks. A compact HRNet-Swin finds and names the vertebrae; a second network looks at each again, and others find named points.
networks:
  spine:
    head: midpoints
    size: [512, 192]
    normalisation: local
    backbone: {stem: resnet18, pretrained: timm/resnet18.tv_in1k, widths: [32, 48, 96, 128], stages: [1]}
    attention: {kind: swin, depth: 4, heads: 4, width: 96, window: 16}
    losses: {heatmap: 10, vector: 12, constraint: 0.5, width: 1, link: 1.5, level: 0.4, view: 0.2, sigma: 1.25}
    optimiser: {kind: muon, rate: 0.002, schedule: trapezoid, batch: 6, steps: 15000, restarts: [5000, 10000]}
    augmentation: {bend: 0.4, artefacts: true, phantoms: 0.045, negatives: 0.14, partial: 0.2, grids: 0.15, balance: 0.5}
  vertebra:
    head: endplates
    size: [96, 128]
    normalisation: local
    backbone: {stem: resnet18, pretrained: timm/resnet18.tv_in1k}
    optimiser: {kind: muon, rate: 0.0015, schedule: trapezoid, batch: 48, steps: 18000, restarts: [3500, 7000, 14000]}
    augmentation: {turn: 12, artefacts: true, phantoms: 0.03, balance: 0.45}
  frontal-points: &points
    head: points
    size: [160, 224]
    normalisation: local
    backbone: {stem: resnet18-short, pretrained: timm/resnet18.tv_in1k, widths: [24, 32, 64], stages: [1]}
    attention: {kind: encoder, depth: 2, heads: 4, width: 64}
    losses: {sigma: 0.8}
    optimiser: {kind: muon, rate: 0.002, schedule: trapezoid, warmup: 30, batch: 8, steps: 1000, fine_tuning_share: 0.7}
    augmentation: {turn: 10, stretch: 0.12, artefacts: true, partial: 0.35, balance: 0.3}
  lateral-points:
    <<: *points
    view: lateral
thresholds:
  # Chains on whole validation films cost under 1, on 12 of their vertebrae under 2.3, and on a head and neck over 2.8.
  max_chain_cost: 2.6
  # On the validation films, most miscounts have a margin under 0.3, and only miscounts cost over 0.6.
  min_level_margin: 0.3
  max_whole_chain_cost: 0.6
  # From `scolionode calibrate` on the shipped weights.
  max_endplate_spread: 3.15
  max_disagreement: 9.14
