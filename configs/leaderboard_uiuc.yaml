title: Sixteen descriptors on UIUC
dataset: uiuc
protocol: {name: random, train: 20}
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
