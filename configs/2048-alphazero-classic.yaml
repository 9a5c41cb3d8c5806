# The published AlphaZero recipe of Sorrow321/RL_2048, as a baseline, sized for a few CPU cores.
# docs/method.md gives the published sizes.
stop:
  minutes: 30
algorithm:
  name: classic
net:
  name: conv
  widths: [128, 128, 128, 256]
search:
  tree: classic
  sims: 16
  full_share: 1
  noise_alpha: 0.5
self_play:
  games: 256
  restart_share: 0
replay:
  # About a generation. A search this small moves the policy little, so old targets hold it back.
  capacity: 200000
  samples_per_insert: 2
learner:
  batch: 256
  learning_rate: 0.001
  steps_per_publish: 32
teacher:
  agent: uct sims=32
  model: heuristic
  games: 600
eval:
  every_games: 256
  # With a search, these would take a third of the run. Self-play's score shows the search's.
  agent: policy
  games: 200
  final_agent: mcts tree=classic sims=32
  final_games: 64
