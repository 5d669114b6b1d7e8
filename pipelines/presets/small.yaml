# For CPUs. Small windows of a large input cost little to train on, and keep distant objects visible.
model:
  backbone: convnext_atto.d2_in1k
  fusion: failover
  realign: true
  megapixels: 0.2
  channels: 64
  head_convs: 2
  levels: 3
train:
  base_epochs: 140
  batch_size: 8
  lr: 0.0015
  backbone_lr: 0.2
  average: 0.05
  augment:
    crop_wh: [256, 256]
    zoom: 1.5
    move: 0.1
    paste: 0.5
    gain: 0.3
    lighting: 0.1
    polarity: 0.03
    camera_dropout: 0.12
    camera_shift: 0.015
