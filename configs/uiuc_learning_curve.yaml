title: Learning curves on UIUC
dataset: uiuc
classifier: {name: lrc, transform: sqrt}
grid:
  protocol.train: [1, 2, 5, 10, 15, 20, 30]
  descriptor: [lbp, slbp, clbp, mrelbp]
