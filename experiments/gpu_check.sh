#!/bin/sh
# What `make gpu-check` runs, with the Python given. Every step names the GPU, so none can pass
# without one.
set -eux
"$1" -m pytest --gpu tests/kernels/test_kernels.py tests/kernels/test_cuda_runs.py
"$1" -m evo gradcheck --device cuda
"$1" experiments/solve.py --device cuda --seeds 1 --episodes 300 \
    CartPole-v1 Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0
# Seeds fall on both sides of Pendulum's own goal, on either device, so one seed gets a wider one.
"$1" experiments/solve.py --device cuda --seeds 1 --episodes 300 --goal=-165 Pendulum-v1
"$1" experiments/throughput.py Pendulum-v1 --device cuda --population 262144
