# The adaptive paper's method at all three scales.
dataset: curet
descriptor: {name: albpf, scales: "8,1 + 16,3 + 24,5"}
classifier: chi-square
protocol: {name: first, train: 23}
