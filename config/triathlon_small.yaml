# Every method, and the fast recipe, on three small data sets: 63 cells, in about an hour on two cores.
# The paper recipe is scaled down from 224 px and 30 epochs. docs/benchmarks/triathlon.md has the results.

inputs: [rgb, depth, rgbd]
seeds: [0]
size: 64

tasks:
  hots: {kind: objects, data: hots, epochs: 3}
  linemod_patches: {kind: rotation, data: linemod_patches, inputs: [rgb], epochs: 8, adam_rate: 2.0e-4}
  nyu: {kind: scene, data: nyu, epochs: 3}

methods:
  finetune:
  head:
  # Rate times steps is that of the paper's LineMOD run: 590 steps here, 13,700 there.
  piggyback: {tasks: {linemod_patches: {adam_rate: 1.2e-3}}}
  bat:
  series:
  # This rate was chosen by one-epoch trials on a validation part of the training data.
  parallel: {tasks: {linemod_patches: {sgd_rate: 1.0e-2}}}
  batchnorm:
  lora:
  fast: {method: lora, recipe: fast, epochs: null, size: null, adam_rate: null}
