# The full grid of "The RGB-D Triathlon" (Cermelli et al., 2019): 54 cells, and days of GPU time.
# docs/benchmarks/triathlon.md describes every key. Data paths are relative to --data, or to $SMTL_DATA.

inputs: [rgb, depth, rgbd]
seeds: [0]

# Added in this order. The paper recipe supplies the rest: 30 epochs at 224 px, in batches of 32.
tasks:
  rod: {kind: objects, data: rgbd-dataset, split: 1, adam_rate: 1.0e-5, paper_data: true}
  linemod: {kind: rotation, data: linemod, adam_rate: 5.0e-5, paper_data: true}
  nyu: {kind: scene, data: nyu, adam_rate: 1.0e-4, paper_data: true}

methods:
  finetune: {recipe: paper}
  head: {recipe: paper}
  piggyback: {recipe: paper}
  bat: {recipe: paper}
  series: {recipe: paper}
  parallel: {recipe: paper}
