title: Adaptive LBP on CUReT
dataset: curet
classifier: chi-square
protocol: {name: first, train: 23}
grid:
  descriptor: [var, lbp-var, lbp-riu2, albp, lbpf, albpf]
  descriptor.scales:
    - 8,1
    - 16,3
    - 24,5
    - 8,1 + 16,3 + 24,5
extra:
  - descriptor: mr8
labels: {var: VAR, lbp-var: LBP/VAR, lbp-riu2: LBP, albp: ALBP, lbpf: LBPF, albpf: ALBPF, mr8: MR8}
published:
  source: >-
    Guo, Zhang, Zhang and Zhang, Rotation Invariant Texture Classification Using Adaptive LBP with
    Directional Statistical Features, ICIP 2010, Table 1 (61 classes).
  figures:
    var: {"8,1": 44.7, "16,3": 39.2, "24,5": 37.0, "8,1 + 16,3 + 24,5": 47.9}
    lbp-var: {"8,1": 70.8, "16,3": 70.1, "24,5": 65.4, "8,1 + 16,3 + 24,5": 73.2}
    lbp-riu2: {"8,1": 58.0, "16,3": 66.5, "24,5": 63.4, "8,1 + 16,3 + 24,5": 78.4}
    albp: {"8,1": 57.4, "16,3": 67.3, "24,5": 65.5, "8,1 + 16,3 + 24,5": 78.0}
    lbpf: {"8,1": 64.7, "16,3": 71.6, "24,5": 69.1, "8,1 + 16,3 + 24,5": 80.5}
    albpf: {"8,1": 66.1, "16,3": 72.7, "24,5": 71.7, "8,1 + 16,3 + 24,5": 80.2}
    mr8: 77.5
