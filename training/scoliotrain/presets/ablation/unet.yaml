description: A U-Net in place of the HRNet.
extends: hrnet18-swin-small
networks:
  spine: {backbone: {kind: unet}}
