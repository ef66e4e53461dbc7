# The best b of a sweep is chosen on test images. To choose it fairly: b: {choose: [...]}
title: The spiral's growth on UIUC
dataset: uiuc
descriptor: slbp
grid:
  descriptor.b: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0]
  classifier: [chi-square, lda, lrc]
