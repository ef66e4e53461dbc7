title: Sixteen descriptors on CUReT
dataset: curet
protocol: {name: first, train: 23}
grid:
  descriptor:
    - lbp
    - ulbp
    - slbp
    - sulbp
    - {name: var, scales: &three "8,1+16,3+24,5"}
    - {name: lbp-var, scales: *three}
    - {name: lbp-riu2, scales: *three}
    - {name: albp, scales: *three}
    - {name: lbpf, scales: *three}
    - {name: albpf, scales: *three}
    - {name: clbp, scales: *three}
    - {name: ltp, scales: *three}
    - {name: lbpv, scales: *three}
    - {name: lbp-hf, scales: *three}
    - mr8
    - mrelbp
  classifier: [chi-square, {name: lrc, transform: sqrt}, whitened-subspace]
extra:
  - {descriptor: multiview-clbp, classifier: whitened-subspace}
published:
  source: >-
    Guo, Zhang, Zhang and Zhang, Rotation Invariant Texture Classification Using Adaptive LBP with
    Directional Statistical Features, ICIP 2010, Table 1 (61 classes).
  figures:
    "var (scales=8,1+16,3+24,5)": {chi-square: 47.9}
    "lbp-var (scales=8,1+16,3+24,5)": {chi-square: 73.2}
    "lbp-riu2 (scales=8,1+16,3+24,5)": {chi-square: 78.4}
    "albp (scales=8,1+16,3+24,5)": {chi-square: 78.0}
    "lbpf (scales=8,1+16,3+24,5)": {chi-square: 80.5}
    "albpf (scales=8,1+16,3+24,5)": {chi-square: 80.2}
    mr8: {chi-square: 77.5}
