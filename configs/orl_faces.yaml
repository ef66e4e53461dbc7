# Face recognition by a histogram for each region, as Maturana, Mery and Soto (2009) set it up.
title: LBP in regions on the ORL faces
dataset: orl
protocol: {name: random, train: 5, repeats: 10, seed: 0}
descriptor: {name: ulbp, radius: 2, regions: [8, 8]}
classifier: chi-square
published:
  source: Maturana, Mery and Soto, 2009
  figures: 95.45
