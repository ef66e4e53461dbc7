# These datasets guided the recipe's design, so its figures on them are development figures.
title: The recommended recipe
dataset: uiuc
protocol.train: 20
extra:
  - {dataset: uiuc, protocol.train: 5}
  - {dataset: kth-tips, protocol.train: 40}
  - {dataset: kth-tips, protocol.train: 5}
  - {dataset: outex-tc10, protocol: given}
  - {dataset: curet, protocol.train: 23}
  - {dataset: kth-tips2-b, protocol: {name: groups, each: train}}
  - {dataset: kth-tips2-b, protocol: {name: groups, each: test}}
  - {dataset: orl, protocol: {name: random, train: 2}}
