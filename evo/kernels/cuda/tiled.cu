// A network of any size, a tile of targets at a time. Each thread of a TEAM keeps the sums of OWN of
// them. A team of several has its values in shared memory, and the weights too if they are STAGED.

// A thread's part of a row of a tile. It is aligned, so that it loads as vectors.
struct alignas(OWN < 4 ? 4 * OWN : 16) Part { float of[OWN]; };

struct Network {
    const Part *__restrict__ parts;

    __device__ __forceinline__ Network(const float *packed, long long genome)
        : parts((const Part *)(packed + genome * GENES)) {
        if constexpr (STAGED) {
            __shared__ Part staged[STAGED ? GENES / OWN : 1];
            for (int n = threadIdx.x; n < GENES / OWN; n += WARP) staged[n] = parts[n];
            __syncthreads();
            parts = staged;
        }
    }

    static __device__ __forceinline__ void add(Part &totals, const Part weights, float value) {
#pragma unroll
        for (int k = 0; k < OWN; k++) totals.of[k] += weights.of[k] * value;
    }

    // Fill the hidden and output nodes of values[node] from its inputs.
    __device__ __forceinline__ void evaluate(float *values) const {
        const int member = threadIdx.x % TEAM;
#pragma unroll 1
        for (const Tile tile : tiles) {
            const Part *biases = parts + tile.packed_row * TEAM + member, *links = biases + TEAM;
            const int earlier = min(tile.sources, tile.first_target - tile.first_source);
            Part totals = *biases;
            const auto value = [&](int k) {
                const float total = totals.of[k];
                return MIXED ? activate(links[tile.sources * TEAM].of[k], total) : tanhf(total);
            };
#pragma unroll 4
            for (int n = 0; n < earlier; n++)
                add(totals, links[n * TEAM], values[tile.first_source + n]);

            // In a triangle each node of a tile feeds those after it.
            for (int owner = 0; owner < (CHAINED ? TEAM : 0); owner++) {
#pragma unroll
                for (int k = 0; k < OWN; k++) {
                    const int node = earlier + owner * OWN + k;
                    if (node < tile.sources) {
                        if (member == owner) values[node] = value(k);
                        if (TEAM > 1) __syncthreads();
                        add(totals, links[node * TEAM], values[node]);
                    }
                }
            }

#pragma unroll
            for (int k = 0; k < OWN; k++) {
                const int target = member * OWN + k, node = tile.first_target + target;
                if (node >= tile.first_source + tile.sources && target < tile.targets)
                    values[node] = node < FIRST_OUTPUT ? value(k) : totals.of[k];
            }
            if (TEAM > 1) __syncthreads();
        }
    }
};
