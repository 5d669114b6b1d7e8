# The paper's numbers, with one addition: gradient clipping, without which this rate diverges at batch 2.
model:
  backbone: resnet50
  freeze_stem: true
  fusion: bgf
  gate: true
  input_wh: [960, 800]
  channels: 256
  head_convs: 6
  levels: 5
train:
  epochs: 12
  batch_size: 2
  optimizer: sgd
  lr: 0.01
  weight_decay: 0.0001
  warmup_steps: 500
  schedule: constant
  clip_norm: 10
  atss_share: 0.3333
  validations: 12
  select: ap50
