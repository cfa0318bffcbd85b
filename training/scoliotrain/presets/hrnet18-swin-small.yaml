description: The SVD paper's network and losses, small enough to train on a CPU in minutes.
extends: hrnet18-swin
networks:
  spine:
    size: [384, 128]
    normalisation: local
    backbone: {stem: light, widths: [32, 32, 64], stages: [1, 1], blocks: 1}
    attention: {depth: 2, width: 64, window: 8}
    # The landmarks cover more of a small heatmap, so the other terms grow to keep the published balance.
    losses: {vector: 0.6, constraint: 0.3, width: 0.1, sigma: 1}
    optimiser: {kind: muon, rate: 0.005, weight_decay: 0.05, schedule: trapezoid, warmup: 30, steps: 1000, average: true}
    augmentation: {turn: 5, stretch: 0.1, exposure: false, balance: 0.4}
