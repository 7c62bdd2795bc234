// The functions in which the activations are written. Within a namespace they hide CUDA's own, whose
// tanhf is slower and whose sinf needs float64 and local memory.

__device__ __forceinline__ float node_clip(float x, float limit) {
    return fminf(limit, fmaxf(-limit, x));
}

// Zero times infinity is NaN, so only finite values leave an absent link inert.
__device__ __forceinline__ float finite(float x) { return x == x ? node_clip(x, LARGEST) : 0.0f; }

// NaN gives -1, so the result is always finite.
__device__ __forceinline__ float tanhf(float x) {
    x = node_clip(x, 8.0f);
    return __fdividef(x * tanh_top(x * x), tanh_bottom(x * x));
}

// The hardware's sine is accurate within half a turn. A turn comes in two parts, for more digits.
__device__ __forceinline__ float sinf(float x) {
    const float turns = rintf(x * 0.159154937f);
    return __sinf(fmaf(turns, 1.74845553e-7f, fmaf(turns, -6.28318548f, x)));
}
