# Ray's cluster launcher, for machines that you reach by ssh. Put in their addresses and your user,
# and run this from a checkout of chancezero:
#
#   ray up launch/templates/ray-cluster.yaml
#   ray exec launch/templates/ray-cluster.yaml --tmux \
#     'chancezero/.venv/bin/chancezero train 2048-alphazero --run runs/first --address auto'
#   ray down launch/templates/ray-cluster.yaml
#
# For a cloud, take `provider` and `available_node_types` from Ray's example for it. The machines
# need rsync, tmux, make, Python 3.11 to 3.14 and a C++20 compiler.
cluster_name: chancezero
auth_mode: token  # `ray up` makes the token, and copies it to each machine

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]
auth:
  ssh_user: ubuntu

# Every machine gets these sources, and builds them. Ray hashes every file under a mount, excluded
# or not, so mounting the whole checkout would read all of .venv and runs.
file_mounts:
  ~/chancezero/CMakeLists.txt: CMakeLists.txt
  ~/chancezero/Makefile: Makefile
  ~/chancezero/README.md: README.md
  ~/chancezero/constraints.txt: constraints.txt
  ~/chancezero/pyproject.toml: pyproject.toml
  ~/chancezero/actors: actors
  ~/chancezero/configs: configs
  ~/chancezero/cpp_engine: cpp_engine
  ~/chancezero/evaluation: evaluation
  ~/chancezero/examples: examples
  ~/chancezero/launch: launch
  ~/chancezero/learner: learner
  ~/chancezero/replay: replay
  ~/chancezero/scripts: scripts
  ~/chancezero/src: src
  ~/chancezero/viewer: viewer
rsync_exclude: [__pycache__, "*.so"]
setup_commands:
  - make -C ~/chancezero install
  - >-
    ~/chancezero/.venv/bin/python -m pip install --quiet
    --constraint ~/chancezero/constraints.txt 'ray[default]'
  # The launcher calls `ray` by name.
  - >-
    grep -q chancezero/.venv ~/.bashrc ||
    echo 'export PATH=$HOME/chancezero/.venv/bin:$PATH' >>~/.bashrc

# The variables make Ray notice a lost node in seconds, keep no record of each call, and send
# messages of up to 4 MiB without the object store. `ray job stop` gives a run two minutes to save.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_health_check_period_ms=1000 RAY_health_check_timeout_ms=2000
    RAY_health_check_failure_threshold=3 RAY_JOB_STOP_WAIT_TIME_S=120
    RAY_task_events_report_interval_ms=0 RAY_max_direct_call_object_size=4194304
    ray start --head --port=6379 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    RAY_task_events_report_interval_ms=0 RAY_max_direct_call_object_size=4194304
    ray start --address=$RAY_HEAD_IP:6379
