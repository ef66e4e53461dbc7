# The adaptive paper's method at all three scales.
title: ALBPF on CUReT
dataset: curet
descriptor: {name: albpf, scales: "8,1 + 16,3 + 24,5"}
classifier: chi-square
protocol: {name: first, train: 23}
published:
  source: >-
    Guo, Zhang, Zhang and Zhang, Rotation Invariant Texture Classification Using Adaptive LBP with
    Directional Statistical Features, ICIP 2010, Table 1 (61 classes).
  figures: 80.2
