# A tiny detector for the generated demo scene. It trains from nothing, so it needs no download.
model:
  backbone: resnet_mini
  pretrained: false
  fusion: bgf
  gate: true
  megapixels: 0.02
  channels: 32
  head_convs: 2
  levels: 3
train:
  base_epochs: 10
  batch_size: 8
  lr: 0.004
  warmup_steps: 30
  validations: 4
  augment:
    zoom: 1.2
    move: 0.1
    gain: 0.15
    camera_dropout: 0.03
