dataset: demo
grid:
  descriptor: [lbp-riu2, gradients, {name: gradients, bins: 8}]
  classifier: [chi-square, forest]
