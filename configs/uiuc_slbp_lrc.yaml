# The best cell of the spiral paper's table.
title: Spiral LBP with LRC on UIUC
dataset: uiuc
descriptor: slbp
classifier: lrc
protocol: {name: random, train: 30, repeats: 10, seed: 0}
published:
  source: >-
    Performance Analysis of Spiral Neighbourhood Topology Based Local Binary Patterns in Texture
    Recognition, International Journal of Applied Mathematics, Electronics and Computers, Table 1.
  figures: 85.64±1.91
