// A thread or a team plays one episode, until it ends or has had its `cycles`. One that is still
// `live` is then `paused`, and a later launch takes it up.
//
// A genome has `seats` jobs in a row, one for each episode and a few more to fill its last block of
// teams. The threads of a team all hold the same state.

// Teams that share memory go on together, and wait here for each other.
__device__ __forceinline__ bool any_of(bool condition) {
    return own::TEAM > 1 ? __syncthreads_or(condition) : condition;
}

extern "C" __global__ void __launch_bounds__(BLOCK, 1) rollouts(
    const float *__restrict__ packed, long long first_job, int jobs, int *__restrict__ rooms,
    const int *__restrict__ starts, const int *__restrict__ tables,
    const float *__restrict__ shared, const float *__restrict__ rivals,
    int seats, int episodes, int max_steps, int recorded_steps, const float *__restrict__ noise,
    long long cycles, int *__restrict__ live, int *__restrict__ paused,
    float *__restrict__ returns, int *__restrict__ steps, float *__restrict__ descriptors,
    float *__restrict__ seen, float *__restrict__ rewards, bool *__restrict__ masked)
{
    using own::INPUTS, own::OUTPUTS, own::TEAM;
    const int job = (blockIdx.x * BLOCK + threadIdx.x) / TEAM, number = (first_job + job) % seats;
    const long long genome = (first_job + job) / seats, place = genome * episodes + number;
    const bool is_ours = job < jobs && number < episodes && live[job];
    if (!any_of(is_ours)) {
        if (job < jobs) live[job] = 0;
        return;
    }

    __shared__ float of_teams[TEAM > 1 ? WARP / TEAM * own::SPACING : 1];
    float of_thread[own::NODES];
    float *values = TEAM > 1 ? of_teams + threadIdx.x / TEAM * own::SPACING : of_thread;
    const own::Network network(packed, genome);
    Memory memory;
    Scratch scratch;
    Report report = {};
    Episode episode(memory, scratch, report, rooms, job, tables, shared, rivals);
    int step = is_ours ? steps[place] : 0;
    float total = is_ours ? returns[place] : 0;
    if (is_ours) episode.restore(step ? paused + 1ll * job * KEPT : starts + 1ll * number * KEPT);

    const long long deadline = clock64() + cycles;
    bool is_playing = is_ours;
    do {
        if (is_playing) episode.sense(values);
        network.evaluate(values);
        if (is_playing) {
            float outputs[OUTPUTS];
            for (int n = 0; n < OUTPUTS; n++) outputs[n] = values[own::FIRST_OUTPUT + n];
            const long long row = place * recorded_steps + step;
            if (step < recorded_steps) {
#pragma unroll own::UNROLLED
                for (int n = 0; n < INPUTS; n++) seen[row * INPUTS + n] = values[n];
                for (int n = 0; n < OUTPUTS; n++) {
                    outputs[n] += noise[(1ll * number * recorded_steps + step) * OUTPUTS + n];
                    masked[row * OUTPUTS + n] = report[MASKED + n] != 0;
                }
            }
            episode.move(outputs);
            if (step < recorded_steps) rewards[row] = report[REWARD];
            total += report[REWARD];
            is_playing = ++step < max_steps && report[OVER] == 0;
        }
    } while (any_of(is_playing && clock64() < deadline));

    if (threadIdx.x % TEAM) return;
    live[job] = is_playing;
    if (!is_ours) return;
    returns[place] = total;
    steps[place] = step;
    if (is_playing) return episode.save(paused + 1ll * job * KEPT);
    episode.finish();
    for (int n = 0; n < DESCRIBED; n++)
        descriptors[place * DESCRIBED + n] = report[MASKED + OUTPUTS + n];
}
