# A search by Weights & Biases over the settings of `chancezero train`.
#     wandb sweep examples/wandb-sweep.yaml
#     wandb agent ENTITY/chancezero/SWEEP_ID
project: chancezero
program: chancezero
command: ["${env}", "${program}", train, 2048-alphazero, "${args}"]
method: bayes
run_cap: 20
metric:
  name: final/mean
  goal: maximize
parameters:
  stop.minutes:
    value: 3
  learner.learning_rate:
    distribution: log_uniform_values
    min: 0.0005
    max: 0.008
  replay.capacity:
    values: [null, 32768, 262144]
  net.widths:
    values: [[192, 32, 32], [384, 32, 32]]
