#!/bin/sh
# What `make gpu-check` runs, with the Python given. Every step names the GPU, so none can pass
# without one.
set -eux
"$1" -m pytest --gpu tests/kernels/test_kernels.py tests/kernels/test_large_networks.py \
    tests/kernels/test_cuda_runs.py
"$1" -m pytest --gpu tests/games/test_compiled_games.py -k cuda
"$1" -m pytest --gpu tests/search/test_strategies.py -k cuda
"$1" -m pytest --gpu tests/learn/test_ppo.py -k "gpu or cuda"
if "$1" -c "import onnx, pettingzoo, sklearn" 2>/dev/null; then
    "$1" -m pytest --gpu tests/kernels/test_cuda_defaults.py -k "not EnvPool and not robot"
fi
"$1" -m evo gradcheck --device cuda
"$1" experiments/solve.py --device cuda --seeds 1 --episodes 300 \
    CartPole-v1 Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0
"$1" experiments/solve.py --device cuda --seeds 3 --median Pendulum-v1
"$1" experiments/throughput.py Pendulum-v1 --device cuda --population 262144

# evosax runs beside the large networks if this Python has it.
peers=$("$1" -c "import evosax, gymnax" 2>/dev/null && echo "--peers=$1" || true)
for network in --hidden=64 --layers=64,64; do
    "$1" experiments/throughput.py Pendulum-v1 --device cuda --population 65536 --rounds 3 \
        "$network" $peers --against evosax
done
for network in --hidden=256 --layers=256,256; do
    "$1" experiments/throughput.py Pendulum-v1 --device cuda --population 8192 --rounds 1 "$network"
done

if "$1" -c "import mujoco" 2>/dev/null; then
    "$1" -m pytest --gpu tests/kernels/test_cuda_tasks.py -k "on_the_cpu or pauses"
    "$1" experiments/robots.py speed Hopper Ant --device cuda --population 65536
    "$1" experiments/robots.py training Hopper Ant --device cuda
fi
