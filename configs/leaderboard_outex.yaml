title: Sixteen descriptors on Outex TC10
dataset: outex-tc10
protocol: given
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
  source: Liu et al., IEEE Transactions on Image Processing 25(3), 2016
  figures:
    mrelbp: {chi-square: 99.82}
