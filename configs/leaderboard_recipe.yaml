# These datasets guided the recipe's design, so its figures on them are development figures.
title: The recommended recipe
dataset: uiuc
protocol.train: 20
extra:
  - {dataset: uiuc, protocol.train: 5}
  - {dataset: kth-tips, protocol.train: 40}
  - {dataset: kth-tips, protocol.train: 5}
  - {dataset: curet, protocol: random, protocol.train: 46}
  - {dataset: curet, protocol.train: 23}
  - {dataset: outex-tc10, protocol: given}
