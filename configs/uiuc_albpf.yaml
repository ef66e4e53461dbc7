# ALBPF beside the spiral paper's descriptors: a table that neither paper has.
title: Adaptive and spiral LBP on UIUC
dataset: uiuc
protocol: {name: random, train: 30, repeats: 10, seed: 0}
grid:
  classifier: [g-test, chi-square, svm, lda, lrc]
  descriptor: [lbp, ulbp, slbp, sulbp, {name: albpf, scales: "8,1 + 16,3 + 24,5"}]
labels:
  {lbp: LBP, ulbp: ULBP, slbp: SLBP, sulbp: SULBP, "albpf (scales=8,1 + 16,3 + 24,5)": ALBPF}
