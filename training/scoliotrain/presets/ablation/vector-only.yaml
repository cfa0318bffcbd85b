description: Endplates regressed directly, with no heatmap.
extends: hrnet18-swin-small
networks:
  spine: {head: direct}
