description: Four corner heatmaps and no vector map.
extends: hrnet18-swin-small
networks:
  spine: {head: corners}
