description: SpineHRformer's two networks, on a pretrained stem, at a size for a CPU.
networks:
  spine: &network
    head: landmarks
    size: [384, 128]
    normalisation: local
    backbone: {stem: resnet18-short, pretrained: timm/resnet18.tv_in1k, widths: [32, 32, 64], stages: [1]}
    attention: {kind: encoder, depth: 4, heads: 4, width: 64}
    losses: {heatmap: 30, sigma: 1, tau: 20}
    optimiser: {kind: muon, rate: 0.004, schedule: trapezoid, warmup: 30, steps: 4000, restarts: [1600]}
    augmentation: {turn: 5, stretch: 0.1, fill: [0.55, 1], bend: 0.4, exposure: false, balance: 0.3}
  ends:
    <<: *network
    head: ends
    after_spine: true
    # Which vertebra ends a curve is uncertain, so with a larger tau a ridge along the whole spine would cost least.
    losses: {heatmap: 30, sigma: 2, tau: 1}
    optimiser: {kind: muon, rate: 0.003, schedule: trapezoid, warmup: 30, steps: 2500}
    augmentation: {turn: 5, stretch: 0.1, fill: [0.75, 0.95], bend: 0.7, exposure: false, balance: 0.3}
