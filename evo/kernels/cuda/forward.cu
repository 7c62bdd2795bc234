// A thread takes one row through one network. Job j is row j % count of genome j / count.

extern "C" __global__ void __launch_bounds__(BLOCK) forward(
    const float *__restrict__ packed, long long first_job, int jobs, long long count, int are_shared,
    const float *__restrict__ rows, float *__restrict__ out)
{
    const int thread = blockIdx.x * BLOCK + threadIdx.x;
    if (thread >= jobs) return;
    const long long job = first_job + thread, row = are_shared ? job % count : job;
    float values[own::NODES];
#pragma unroll own::UNROLLED
    for (int n = 0; n < own::INPUTS; n++) values[n] = own::finite(rows[row * own::INPUTS + n]);
    own::Network(packed, job / count).evaluate(values);
    for (int n = 0; n < RESULTS; n++) out[job * RESULTS + n] = values[own::NODES - RESULTS + n];
}
