// A thread takes one of a learner's open environments through some rows of a batch, whose `actions`
// arrive holding the noise. A new episode at a row begins at the start that is `drawn` for it.

extern "C" __global__ void __launch_bounds__(BLOCK) collect(
    const float *__restrict__ packed, long long first_job, int jobs, int *__restrict__ rooms,
    const int *__restrict__ starts, const int *__restrict__ tables,
    const float *__restrict__ shared, const float *__restrict__ rivals,
    int environments, int rows, int max_steps, const float *__restrict__ output_scaling,
    int first_time, int last_time, const int *__restrict__ drawn,
    int *__restrict__ memories, int *__restrict__ clocks,
    float *__restrict__ seen, float *__restrict__ given, float *__restrict__ actions,
    float *__restrict__ rewards, float *__restrict__ kinds)
{
    using own::INPUTS, own::OUTPUTS;
    const int job = blockIdx.x * BLOCK + threadIdx.x;
    if (job >= jobs) return;
    const long long number = first_job + job, learner = number / environments;
    const long long plane = 1ll * rows * environments;

    float values[own::NODES], outputs[OUTPUTS];
    const own::Network network(packed, learner);
    Memory memory;
    Scratch scratch;
    Report report = {};
    Episode episode(memory, scratch, report, rooms, job, tables, shared, rivals);
    episode.restore(memories + number * KEPT);
    int step = clocks[number];

    for (int time = first_time; time < last_time; time++) {
        const long long row = 1ll * time * environments + number % environments;
        if (step < 0) {
            episode.restore(starts + 1ll * drawn[learner * plane + row] * KEPT);
            step = -1 - step;
        }
        episode.sense(values);
        float *observed = seen + learner * (INPUTS + PRIVILEGED) * plane + row;
#pragma unroll own::UNROLLED
        for (int n = 0; n < INPUTS; n++) observed[n * plane] = values[n];
#pragma unroll
        for (int n = 0; n < PRIVILEGED; n++)
            observed[(INPUTS + n) * plane] = report[REPORTED - PRIVILEGED + n];
        if (time == rows - 1) break;

        network.evaluate(values);
        const bool is_cut = step >= max_steps;
        for (int n = 0; n < OUTPUTS; n++) {
            const long long place = (learner * OUTPUTS + n) * plane + row;
            const float output = values[own::FIRST_OUTPUT + n], action = output + actions[place];
            given[place] = output;
            actions[place] = report[MASKED + n] != 0 && !is_cut ? -INFINITE : action;
            outputs[n] = output_scaling[n] + output_scaling[OUTPUTS + n] * action;
        }
        if (!is_cut) episode.move(outputs);
        const bool is_paid = !is_cut && fabsf(report[REWARD]) < INFINITE;
        const int over = report[OVER];
        const bool goes_on = is_paid && over != ENDED;
        const int kind = is_cut ? NO_STEP : over < 0 ? over : goes_on ? GOES_ON : TERMINAL;
        rewards[learner * plane + row] = is_paid ? report[REWARD] : 0;
        kinds[learner * plane + row] = kind;
        step = kind != GOES_ON ? -1 : over == CUT ? max_steps : step + 1;
    }
    episode.save(memories + number * KEPT);
    clocks[number] = step;
}
