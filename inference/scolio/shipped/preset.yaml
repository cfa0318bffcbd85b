name: default
description: The shipped networks. A compact HRNet-Swin finds and names the vertebrae;
  a second network looks at each again, and others find named points.
networks:
  spine:
    head: midpoints
    size:
    - 512
    - 192
    normalisation: local
    fill: 0.84
    shared_vectors: false
    view: frontal
    after_spine: false
    backbone:
      kind: hrnet
      stem: resnet18
      pretrained: timm/resnet18.tv_in1k
      frozen: true
      widths:
      - 32
      - 48
      - 96
      - 128
      stages:
      - 1
      blocks: 1
    attention:
      kind: swin
      depth: 4
      heads: 4
      width: 96
      window: 16
      stride: 16
    losses:
      heatmap: 10.0
      vector: 12.0
      constraint: 0.5
      width: 1.0
      link: 1.5
      level: 0.4
      film: 0.0
      view: 0.2
      forgive: null
      tau: 50.0
      sigma: 1.25
    optimiser:
      kind: muon
      rate: 0.002
      final_rate: 0.0
      weight_decay: 0.05
      pretrained_share: 0.5
      fine_tuning_share: 0.1
      schedule: trapezoid
      restarts:
      - 5000
      - 10000
      warmup: 100
      batch: 6
      steps: 15000
      epochs: 100
      average: true
    augmentation:
      turn: 10.0
      stretch: 0.15
      fill:
      - 0.38
      - 1.0
      shift: null
      bend: 0.4
      exposure: true
      artefacts: true
      phantoms: 0.045
      negatives: 0.14
      partial: 0.2
      grids: 0.15
      balance: 0.5
  vertebra:
    head: endplates
    size:
    - 96
    - 128
    normalisation: local
    fill: 0.84
    shared_vectors: false
    view: frontal
    after_spine: false
    backbone:
      kind: hrnet
      stem: resnet18
      pretrained: timm/resnet18.tv_in1k
      frozen: true
      widths:
      - 24
      - 48
      - 96
      - 128
      stages:
      - 1
      - 1
      - 1
      blocks: 1
    attention: null
    losses:
      heatmap: 1.0
      vector: 0.05
      constraint: 0.05
      width: 0.05
      link: 0.0
      level: 0.0
      film: 0.0
      view: 0.0
      forgive: null
      tau: 50.0
      sigma: 1.6666666666666667
    optimiser:
      kind: muon
      rate: 0.0015
      final_rate: 0.0
      weight_decay: 0.05
      pretrained_share: 0.5
      fine_tuning_share: 0.1
      schedule: trapezoid
      restarts:
      - 3500
      - 7000
      - 14000
      warmup: 100
      batch: 48
      steps: 18000
      epochs: 100
      average: true
    augmentation:
      turn: 12.0
      stretch: 0.15
      fill:
      - 0.38
      - 1.0
      shift: null
      bend: 0.0
      exposure: true
      artefacts: true
      phantoms: 0.03
      negatives: 0.0
      partial: 0.0
      grids: 0.0
      balance: 0.45
  frontal-points:
    head: points
    size:
    - 160
    - 224
    normalisation: local
    fill: 0.84
    shared_vectors: false
    view: frontal
    after_spine: false
    backbone:
      kind: hrnet
      stem: resnet18-short
      pretrained: timm/resnet18.tv_in1k
      frozen: true
      widths:
      - 24
      - 32
      - 64
      stages:
      - 1
      blocks: 1
    attention:
      kind: encoder
      depth: 2
      heads: 4
      width: 64
      window: 16
      stride: 16
    losses:
      heatmap: 1.0
      vector: 0.05
      constraint: 0.05
      width: 0.05
      link: 0.0
      level: 0.0
      film: 0.0
      view: 0.0
      forgive: null
      tau: 50.0
      sigma: 0.8
    optimiser:
      kind: muon
      rate: 0.002
      final_rate: 0.0
      weight_decay: 0.05
      pretrained_share: 0.5
      fine_tuning_share: 0.7
      schedule: trapezoid
      restarts: []
      warmup: 30
      batch: 8
      steps: 1000
      epochs: 100
      average: true
    augmentation:
      turn: 10.0
      stretch: 0.12
      fill:
      - 0.38
      - 1.0
      shift: null
      bend: 0.0
      exposure: true
      artefacts: true
      phantoms: 0.0
      negatives: 0.0
      partial: 0.35
      grids: 0.0
      balance: 0.3
thresholds:
  min_confidence: 0.2
  min_spine_probability: 0.5
  min_partial_probability: 0.9
  side_probability: 0.8
  max_chain_cost: 2.6
  min_level_margin: 0.3
  max_whole_chain_cost: 0.6
  max_endplate_spread: 3.26
  max_disagreement: 9.5
  metal_probability: 0.8
  interval_scale: null
  lateral_interval_scale: null
