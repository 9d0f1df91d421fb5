#pragma once

#include "kernels/cuda/fused/device.cuh"

// How the blocks of a loop's cooperative kernel work together. NVRTC compiles it; the build only embeds it.

namespace degree::core::cuda {

/// Each barrier adds 2^31 to it in all, so it needs no reset between launches.
__device__ unsigned gridArrivals;

/// Makes all blocks wait for each other and see each other's writes.
struct GridBarrier {
  static constexpr unsigned kPhase = 1U << 31;
  /// It cannot change until this block has arrived.
  unsigned phase = *static_cast<volatile unsigned*>(&gridArrivals) & kPhase;

  __device__ __forceinline__ void sync() {
    __syncthreads();
    if (gridDim.x == 1) return;
    if (threadIdx.x == 0) {
      const unsigned share = blockIdx.x == 0 ? kPhase - (gridDim.x - 1) : 1;
      asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(&gridArrivals), "r"(share) : "memory");
      unsigned seen = 0;
      do {
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(&gridArrivals) : "memory");
      } while ((seen & kPhase) == phase);
      phase ^= kPhase;
    }
    __syncthreads();
  }
};

/// A double on its way to another block. Each half carries the round, so it needs no fence.
struct alignas(16) Letter {
  unsigned long long halves[2];

  __device__ __forceinline__ void put(double value, unsigned round) {
    const unsigned long long stamp = static_cast<unsigned long long>(round) << 32;
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(halves),
                 "l"(stamp | unsigned(__double2loint(value))), "l"(stamp | unsigned(__double2hiint(value))));
  }
  __device__ __forceinline__ bool take(double& value, unsigned round) const {
    unsigned long long low = 0;
    unsigned long long high = 0;
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(halves));
    value = __hiloint2double(int(high), int(low));
    return unsigned(low >> 32) == round && unsigned(high >> 32) == round;
  }
};

/// Folds the blocks' partial totals in a fixed order, and gives every block the results. Each thread posts, then folds
/// every sink, then collects every sink. No letter is overwritten unread: a block posts again only once it has all
/// results, and a result is put again only once all blocks have posted.
template <int cells>
struct Exchange {
  /// The results, and then the partial totals as [cell][block].
  Letter* letters;
  /// This block's, in shared memory.
  const double* partials;
  unsigned round;

  /// A barrier must follow.
  __device__ __forceinline__ void clear() const {
    for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < cells * (gridDim.x + 1);
         at += gridDim.x * blockDim.x)
      letters[at] = {};
  }

  __device__ __forceinline__ void post() const {
    if (gridDim.x > 1 && threadIdx.x < cells)
      letters[cells + threadIdx.x * gridDim.x + blockIdx.x].put(partials[threadIdx.x], round);
  }

  template <class F, int first, int count>
  __device__ __forceinline__ void fold() const {
    constexpr int kAtOnce = 5;
    if (gridDim.x == 1) return;
    const unsigned lane = threadIdx.x % 32;
    // The last warps have the least to post and collect.
    const unsigned warps = blockDim.x / 32;
    for (int cell = (warps - 1 - threadIdx.x / 32) * gridDim.x + blockIdx.x; cell < first + count;
         cell += warps * gridDim.x) {
      if (cell < first) continue;
      const Letter* posted = letters + cells + cell * gridDim.x;
      double total = F::identity();
      for (unsigned block = lane; block < gridDim.x; block += 32 * kAtOnce) {
        double terms[kAtOnce];
        for (bool complete = false; !complete;) {
          complete = true;
          DEGREE_EACH(k, kAtOnce) complete &= posted[lesser(block + 32 * k, gridDim.x - 1)].take(terms[k], round);
        }
        DEGREE_EACH(k, kAtOnce) if (block + 32 * k < gridDim.x) total = F::combine(total, terms[k]);
      }
      total = foldInWarp<F, 1, 32>(total);
      if (lane == 0) letters[cell].put(total, round);
      __syncwarp();
    }
  }

  template <class Out, int first, int count>
  __device__ __forceinline__ void collect(void* out) const {
    const unsigned at = threadIdx.x - first;
    if (at >= count) return;
    double total = partials[threadIdx.x];
    while (gridDim.x > 1 && !letters[threadIdx.x].take(total, round)) {
    }
    static_cast<Out*>(out)[at] = Out(total);
  }
};

/// The rows that are this block's.
struct Band {
  int top;
  int rows;

  __device__ __forceinline__ explicit Band(Index all) {
    const int height = (unsigned(all) + gridDim.x - 1) / gridDim.x;
    top = lesser<int>(blockIdx.x * height, all);
    rows = lesser<int>(height, all - top);
  }
};

/// A stage's words, for a block to adjust.
template <int count>
__device__ __forceinline__ Words<count> copyWords(const Word* w) {
  Words<count> copy;
  DEGREE_EACH(k, count) copy.at[k] = w[k];
  return copy;
}

template <class T>
__device__ __forceinline__ void skip(Word& word, Index count) {
  word.pointer = static_cast<T*>(word.pointer) + count;
}

}  // namespace degree::core::cuda
