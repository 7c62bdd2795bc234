// A small triangle. Once its loops are unrolled every index is a constant, so the nodes and the first
// HELD genes live in registers.
//
// Genomes are packed WARP to a block, laid out [gene, lane], so a warp's loads are side by side.
// Genes go target by target: the bias, then each allowed link, then any activation.

struct Network {
    const float *__restrict__ genes;
    float held[HELD + 1];

    __device__ __forceinline__ Network(const float *packed, long long genome)
        : genes(packed + genome / WARP * WARP * GENES + genome % WARP) {
#pragma unroll
        for (int n = 0; n < HELD; n++) held[n] = genes[n * WARP];
    }

    // A plain load would be moved out of the loop of steps, only to be spilled to local memory.
    __device__ __forceinline__ float gene(int n) const {
        return n < HELD ? held[n] : __ldca(genes + n * WARP);
    }

    // Fill the hidden and output nodes of values[node] from its inputs.
    template <int NODE = INPUTS, int BIAS = 0>
    __device__ __forceinline__ void evaluate(float *values) const {
        if constexpr (NODE < NODES) {
            constexpr bool is_hidden = NODE < FIRST_OUTPUT;
            constexpr int sources = is_hidden ? NODE : FIRST_OUTPUT, kind = BIAS + 1 + sources;
            float total = gene(BIAS);
#pragma unroll
            for (int n = 0; n < sources; n++) total += gene(BIAS + 1 + n) * values[n];
            values[NODE] = !is_hidden ? total : MIXED ? activate(gene(kind), total) : tanhf(total);
            evaluate<NODE + 1, kind + (MIXED && is_hidden)>(values);
        }
    }
};
