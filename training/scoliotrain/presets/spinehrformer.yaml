description: SpineHRformer at its published size, with one heatmap for each corner and a second network for the end vertebrae.
networks:
  spine: &network
    head: landmarks
    size: [512, 256]
    fill: 0.8
    backbone: {stem: bottleneck, widths: [32, 64, 128], stages: [1, 4], blocks: 4}
    attention: {kind: encoder, depth: 4, heads: 2, width: 64, stride: 4}
    # A tau of 1 is the plain mean squared error.
    losses: {tau: 1, sigma: 2}
    optimiser: {kind: adam, rate: 0.001, final_rate: 0.00001, weight_decay: 0, schedule: cosine, warmup: 0, batch: 4, epochs: 200, average: false}
    augmentation: {turn: 5, stretch: 0, fill: [0.64, 0.96], shift: 10, exposure: false}
  ends:
    <<: *network
    head: ends
