description: Without the Swin blocks.
extends: hrnet18-swin-small
networks:
  spine: {attention: null}
