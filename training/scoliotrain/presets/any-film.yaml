extends: default
name: default
description: Teaches a model for whole frontal films the default preset's further views, levels and outputs.
networks:
  spine:
    optimiser: {fine_tuning_share: 0.6, warmup: 40}
  vertebra:
    optimiser: {fine_tuning_share: 0.5, warmup: 40}
