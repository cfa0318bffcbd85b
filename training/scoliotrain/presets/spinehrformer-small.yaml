description: SpineHRformer's two networks, with the size and the recipe of hrnet18-swin-small.
networks:
  spine: &network
    head: landmarks
    size: [384, 128]
    normalisation: local
    backbone: {widths: [32, 32, 64], stages: [1, 1]}
    attention: {kind: encoder, depth: 4, heads: 4, width: 64}
    losses: {heatmap: 10, sigma: 1}
    optimiser: {kind: muon, rate: 0.005, schedule: trapezoid, warmup: 30, steps: 1000}
    augmentation: {turn: 5, stretch: 0.1, exposure: false, balance: 0.4}
  ends:
    <<: *network
    head: ends
    losses: {heatmap: 10, sigma: 2}
