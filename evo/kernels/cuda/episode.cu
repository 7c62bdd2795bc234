// One episode of a compiled environment, as a thread plays it.

// What a thread keeps in its own memory. These are apart from the Episode, because an array with a
// computed index takes all of its struct out of the registers.
typedef int Memory[MEMORY_STRIDE > 1 ? 1 : MEMORY];
typedef float Scratch[SCRATCH_STRIDE > 1 ? 1 : SCRATCH];
typedef float Report[REPORTED];

struct Episode {
    int fixed[FIXED] = {}, *memory;
    float *scratch, *report;
    const int *tables;
    const float *shared, *rivals;

    // A large episode has ROOM words in global memory, laid out [warp, word, lane].
    __device__ __forceinline__ Episode(
        Memory &own_memory, Scratch &own_scratch, Report &report, int *rooms, long long job,
        const int *tables, const float *shared, const float *rivals)
        : report(report), tables(tables), shared(shared), rivals(rivals) {
        int *room = rooms + job / WARP * WARP * ROOM + job % WARP;
        memory = MEMORY_STRIDE > 1 ? room : own_memory;
        scratch = SCRATCH_STRIDE > 1 ? (float *)room + GLOBAL_MEMORY * WARP : own_scratch;
    }

    __device__ __forceinline__ void restore(const int *kept) {
        program::each_kept(fixed, memory, [=](int n, int &word) { word = kept[n]; });
    }

    __device__ __forceinline__ void save(int *kept) {
        program::each_kept(fixed, memory, [=](int n, int &word) { kept[n] = word; });
    }

    __device__ __forceinline__ void sense(float *inputs, int player = 0) {
        program::sense(fixed, memory, scratch, tables, shared + player * SHARED, inputs, report);
    }

    // Make the network's move, and then any that its opponent has.
    __device__ __forceinline__ void move(float *outputs) {
        while (true) {
            program::advance(fixed, memory, scratch, tables, shared, outputs, report);
            if (PLAYERS == 1 || report[WAITING] == 0) return;
            if (const int member = (int)report[WAITING] - 2; member >= 0) {
                float values[rival::NODES];
                sense(values, 1);
                rival::Network(rivals, member).evaluate(values);
                for (int n = 0; n < rival::OUTPUTS; n++) outputs[n] = values[rival::FIRST_OUTPUT + n];
            }
        }
    }

    __device__ __forceinline__ void finish() {
        program::finish(fixed, memory, scratch, tables, shared, nullptr, report);
    }
};
