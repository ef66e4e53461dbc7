# Needs no download. It shows the tool at work and is no paper's result.
title: Demo
dataset: demo
protocol: {name: random, train: 10, repeats: 10, seed: 0}
grid:
  descriptor: [lbp, slbp, lbp-riu2, albpf, clbp]
  classifier: [g-test, chi-square, lrc]
