description: Without the biomechanical loss.
extends: hrnet18-swin-small
networks:
  spine: {losses: {constraint: 0}}
