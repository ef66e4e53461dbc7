# The spiral reaches 1.9 pixels. Compare with: lbpbench table uiuc_spiral_vs_circle --against slbp
title: The spiral against circles on UIUC
dataset: uiuc
grid:
  classifier: [g-test, chi-square, svm, lda, lrc]
  descriptor: [slbp, {name: lbp, radius: 1}, {name: lbp, radius: 2}]
labels: {slbp: Spiral, lbp (radius=1): Circle 1, lbp (radius=2): Circle 2}
