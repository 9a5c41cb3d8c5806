#!/bin/bash
# Trains on a Slurm allocation, and requeues itself at each time limit until the run is finished:
#
#   sbatch slurm.sbatch CONFIG RUN_FOLDER [key=value ...]
#
# `chancezero` must be on PATH, and the home and the run folder on disks that all nodes see.
# The job exits with 0 when the run is finished, and with 143 when it was stopped and can resume.
#
#SBATCH --job-name=chancezero
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
# Self-play needs this many to feed a GPU. Without GPUs, put --cpus-per-task in place of both lines.
#SBATCH --cpus-per-gpu=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
# The seconds after @ must cover a save, and Slurm may signal up to a minute sooner.
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "error: give a config and a run folder: sbatch slurm.sbatch CONFIG RUN_FOLDER" >&2
  exit 2
fi
config=$1
run=$2
shift 2

# Set HEAD_IP if the other nodes do not reach this one at its first address.
head_ip=${HEAD_IP:-$(hostname -I | cut -d ' ' -f 1)}
port=$((20000 + SLURM_JOB_ID % 10000))
cpus=${SLURM_CPUS_PER_TASK:-$((SLURM_CPUS_PER_GPU * SLURM_GPUS_ON_NODE))}
unset SLURM_CPUS_PER_GPU # srun reads it, and it is at odds with --cpus-per-task
others=$((SLURM_JOB_NUM_NODES - 1))
# Each job has its own token, and leaves alone the other jobs on its nodes.
export CHANCEZERO_CLUSTER_DIR=$HOME/.chancezero/slurm-$SLURM_JOB_ID

driver=
stopping=
stop_driver() {
  stopping=$1
  if [ -n "$driver" ]; then kill -TERM "$driver" 2>/dev/null || true; fi
}
trap 'stop_driver "time limit"' USR1
trap 'stop_driver cancelled' TERM

chancezero cluster start --listen "$head_ip" --port "$port" --cpus "$cpus"
if [ "$others" -gt 0 ]; then
  srun --nodes="$others" --ntasks="$others" --cpus-per-task="$cpus" --exclude="$SLURMD_NODENAME" \
    --no-kill --kill-on-bad-exit=0 --wait=0 \
    chancezero cluster join "$head_ip:$port" --cpus "$cpus" --block &
fi

chancezero train "$config" "resources.cpus=$((cpus * SLURM_JOB_NUM_NODES))" "$@" \
  --run "$run" --address "$head_ip:$port" &
driver=$!
if [ -n "$stopping" ]; then stop_driver "$stopping"; fi

# A signal ends `wait`, while the driver is still saving.
while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
status=0
wait "$driver" || status=$?

chancezero cluster stop || true
rm -f "$CHANCEZERO_CLUSTER_DIR/token"
if [ "$status" -eq 0 ] || [ "$status" -eq 143 ]; then
  rm -rf "$CHANCEZERO_CLUSTER_DIR" || true
else
  echo "The nodes' logs are in $CHANCEZERO_CLUSTER_DIR." >&2
fi
if [ "$status" -eq 143 ] && [ "$stopping" = "time limit" ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
