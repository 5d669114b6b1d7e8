# For a GPU.
model:
  backbone: resnet50
  fusion: failover
  realign: true
  megapixels: 0.31
  channels: 128
  head_convs: 3
  levels: 5
train:
  base_epochs: 200
  batch_size: 16
  lr: 0.0005
  average: 0.05
  augment:
    zoom: 1.7
    move: 0.15
    paste: 0.5
    gain: 0.3
    lighting: 0.1
    polarity: 0.03
    camera_dropout: 0.12
    camera_shift: 0.015
