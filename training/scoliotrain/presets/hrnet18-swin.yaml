description: HRNet-18 with Swin blocks, dual heatmaps and a vector map, at the size and with the recipe of the SVD paper.
networks:
  spine:
    head: midpoints
    size: [1536, 512]
    shared_vectors: true
    backbone: {stem: bottleneck, widths: [18, 36, 72, 144], stages: [1, 4, 3], blocks: 4}
    attention: {kind: swin, depth: 4, heads: 4, width: 144, window: 16, stride: 16}
    # The paper's 0.05 weighs the sum of a vector's two errors; this weighs their mean.
    losses: {heatmap: 1, vector: 0.1, constraint: 0.05, tau: 50}
    optimiser: {kind: adam, rate: 0.0001, weight_decay: 0.0005, schedule: cosine, warmup: 500, batch: 4, epochs: 100, average: false}
