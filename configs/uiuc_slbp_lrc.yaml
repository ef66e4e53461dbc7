# The best cell of the spiral paper's table.
dataset: uiuc
descriptor: slbp
classifier: lrc
protocol: {name: random, train: 30, repeats: 10, seed: 0}
