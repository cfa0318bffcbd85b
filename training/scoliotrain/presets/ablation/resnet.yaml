description: A ResNet in place of the HRNet.
extends: hrnet18-swin-small
networks:
  spine: {backbone: {kind: resnet, blocks: 2}}
