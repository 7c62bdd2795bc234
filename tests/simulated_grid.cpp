// Runs a kernel's grid on one core. Each thread of a block is a coroutine, which yields at a barrier.
// The kernel is compiled with g++'s sanitisers, and the checks that they call are here.

#include <stddef.h>
#include <ucontext.h>

struct Span { const char *first, *end; };
struct Index { unsigned x; };

extern "C" {
Index blockIdx, threadIdx;
long long ticks;  // of the clock, which advances as it is read
}

enum { MOST_THREADS = 64, STACK = 1 << 20 };
alignas(64) static char stacks[MOST_THREADS][STACK];
static ucontext_t scheduler, threads[MOST_THREADS];
static enum { WAITING, DONE } states[MOST_THREADS];
static void (*kernel)(long long *);
static long long *arguments;
static const Span *spans;
static int span_count, votes, verdict;
static const char *problem;

static void fail(const char *why) {
    problem = why;
    setcontext(&scheduler);
}

static void run_thread() {
    kernel(arguments);
    states[threadIdx.x] = DONE;
}

static void check(const char *place, size_t size) {
    const auto holds = [=](Span own) { return own.first <= place && place + size <= own.end; };
    if (holds({stacks[threadIdx.x], stacks[threadIdx.x] + STACK})) return;
    if (place == (char *)&blockIdx || place == (char *)&threadIdx || place == (char *)&ticks) return;
    for (int n = 0; n < span_count; n++)
        if (holds(spans[n])) return;
    fail("an address is outside every array");
}

#define ACCESSES(size) \
    void __asan_load##size##_noabort(char *place) { check(place, size); } \
    void __asan_store##size##_noabort(char *place) { check(place, size); }
#define UNDEFINED(name) void __ubsan_handle_##name() { fail(#name); }

extern "C" {
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
void __asan_loadN_noabort(char *place, size_t size) { check(place, size); }
void __asan_storeN_noabort(char *place, size_t size) { check(place, size); }
UNDEFINED(add_overflow) UNDEFINED(sub_overflow) UNDEFINED(mul_overflow) UNDEFINED(negate_overflow)
UNDEFINED(divrem_overflow) UNDEFINED(shift_out_of_bounds) UNDEFINED(out_of_bounds)

int __syncthreads_or(int vote) {
    votes |= vote;
    swapcontext(&threads[threadIdx.x], &scheduler);
    return verdict;
}

// Return what went wrong, if anything. The order is backwards, so that nothing can rely on it.
const char *run_grid(void (*own)(long long *), long long *given, Span *allowed, int count, int blocks, int size) {
    kernel = own, arguments = given, spans = allowed, span_count = count, problem = nullptr;
    for (int block = blocks - 1; block >= 0; block--) {
        blockIdx.x = block;
        for (int n = 0; n < size; n++) {
            getcontext(&threads[n]);
            threads[n].uc_stack = {stacks[n], 0, STACK};
            threads[n].uc_link = &scheduler;
            makecontext(&threads[n], run_thread, 0);
            states[n] = WAITING;
        }
        for (int waiting = size; waiting;) {
            waiting = votes = 0;
            for (int n = size - 1; n >= 0; n--) {
                threadIdx.x = n;
                swapcontext(&scheduler, &threads[n]);
                if (problem) return problem;
                waiting += states[n] == WAITING;
            }
            if (waiting && waiting < size) return "a thread missed a barrier";
            verdict = votes;
        }
    }
    return nullptr;
}
}
