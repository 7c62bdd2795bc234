// What CUDA C has and C++ lacks, for a kernel that simulated_grid.cpp runs.

#define __global__
#define __device__
#define __constant__ static const
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

#define OF_ONE(name) double name(double); float name##f(float);
#define OF_TWO(name) double name(double, double); float name##f(float, float);

extern "C" {
OF_ONE(sqrt) OF_ONE(floor) OF_ONE(ceil) OF_ONE(trunc) OF_ONE(rint) OF_ONE(fabs) OF_ONE(cbrt)
OF_ONE(exp) OF_ONE(exp2) OF_ONE(expm1) OF_ONE(log) OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan) OF_ONE(erf) OF_ONE(erfc)
OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh) OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh)
OF_TWO(copysign) OF_TWO(fmod) OF_TWO(pow) OF_TWO(atan2) OF_TWO(hypot) OF_TWO(fmin) OF_TWO(fmax)
double fma(double, double, double);
float fmaf(float, float, float);

extern struct Index { unsigned x; } blockIdx, threadIdx;
extern long long ticks;
int __syncthreads_or(int);
}

#define __syncthreads() __syncthreads_or(0)
#define clock64() (ticks += 1000)
#define __ldca(place) *(place)
#define __stwb(place, value) (*(place) = (value))
#define __sinf(x) __builtin_sinf(x)
#define __fdividef(x, y) ((x) / (y))
#define __fmul_rn(x, y) ((x) * (y))
#define __dmul_rn(x, y) ((x) * (y))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))

inline int min(int x, int y) { return x < y ? x : y; }
inline int __double2int_rz(double x) { return x != x ? 0 : fmin(fmax(x, -0x1p31), 0x1p31 - 1); }
inline long long __double2ll_rz(double x) { return fmin(fmax(x, -0x1p63), 0x1p63 - 1024); }
#define __float2int_rz __double2int_rz
#define __float2ll_rz __double2ll_rz

// Each parameter's type, as a letter of NumPy's. An array's is followed by a star.
template <class T> constexpr char letter = 0;
template <> constexpr char letter<bool> = '?';
template <> constexpr char letter<int> = 'i';
template <> constexpr char letter<long long> = 'l';
template <> constexpr char letter<float> = 'f';
template <class T> constexpr char letter<T *> = letter<T>;
template <class T> constexpr char letter<const T> = letter<T>;
template <class T> constexpr char star = ' ';
template <class T> constexpr char star<T *> = '*';

#define UNCHECKED __attribute__((no_sanitize("kernel-address")))
template <class... Types> UNCHECKED void describe(void (*)(Types...), char *text) {
    ((*text++ = letter<Types>, *text++ = star<Types>), ...);
}

// Braces evaluate their items in order, which a call's parentheses do not.
struct Call {
    template <class... Types> Call(void (*kernel)(Types...), Types... given) { kernel(given...); }
};
// Each argument has a slot of eight bytes.
template <class... Types> void call(void (*kernel)(Types...), long long *given) {
    Call{kernel, *(Types *)given++...};
}

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

// The library's own extent is where its constants and its shared memory lie.
#define EXPORT(kernel) \
    extern "C" UNCHECKED void describe_kernel(char *text, char **extent) { \
        describe(kernel, text); \
        extent[0] = __ehdr_start, extent[1] = _end; \
    } \
    extern "C" void call_kernel(long long *given) { call(kernel, given); }
