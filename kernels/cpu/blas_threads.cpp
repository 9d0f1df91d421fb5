#include "kernels/cpu/blas_threads.h"

#include <cblas.h>
#include <omp.h>

#include <system_error>

namespace degree::core::cpu {

bool blasStaysOnThread() { return openblas_get_parallel() != OPENBLAS_THREAD; }

int blasParts(Index count, Index cost) {
  if (!blasStaysOnThread()) return 1;
  return threadsFor(count, ceilDiv(cost, kCostOfStreaming));
}

// By its manual, GNU's OpenMP all but stops spinning while it has more threads than there are processors. No call sets
// that, so a sleeping team makes up the number. On a busy machine this is five to ten times faster.
FactorisationThreads::FactorisationThreads(Index a, Index b, Index c)
    : threads_(double(a) * double(b) * double(c) < 5e7 ? 1 : threadLimit()) {
  const int working = omp_get_max_threads();
  const int spare = std::max(omp_get_num_procs() - working, 0);
  // With most processors left over, spinning holds up nobody.
  if (working == 1 || spare > working || openblas_get_parallel() != OPENBLAS_OPENMP) return;
  std::promise<void> started;
  const std::future<void> isThere = started.get_future();
  try {
    idleTeam_ = std::thread([spare, started = std::move(started), done = done_.get_future().share()]() mutable {
#pragma omp parallel num_threads(spare + 2)
      {
        if (omp_get_thread_num() == 0) started.set_value();
        done.wait();
      }
    });
    isThere.wait();
  } catch (const std::system_error&) {
    return;  // It only saves time.
  }
}

FactorisationThreads::~FactorisationThreads() {
  done_.set_value();
  if (idleTeam_.joinable()) idleTeam_.join();
}

}  // namespace degree::core::cpu
