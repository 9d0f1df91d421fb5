#pragma once

#include <future>
#include <thread>

#include "kernels/cpu/parallel.h"

// How OpenBLAS gets threads. A product is cut into parts for degree's own, and OpenBLAS runs each part on one. A
// factorisation cannot be cut up, and takes OpenMP's.

namespace degree::core::cpu {

/// Reading one cell from memory takes about as long as this many multiply-adds in a product.
constexpr Index kCostOfStreaming = 16;

/// Whether OpenBLAS runs a product on the thread that calls it. A build on POSIX threads shares it out again, and has
/// only a setting for the whole process.
bool blasStaysOnThread();

/// Into how many parts to cut `count` items of `cost` multiply-adds each.
int blasParts(Index count, Index cost);

/// For its scope, gives OpenBLAS the threads that a factorisation of `a · b · c` multiply-adds deserves, and keeps them
/// from spinning.
class FactorisationThreads {
 public:
  FactorisationThreads(Index a, Index b, Index c);
  FactorisationThreads(const FactorisationThreads&) = delete;
  FactorisationThreads& operator=(const FactorisationThreads&) = delete;
  ~FactorisationThreads();

 private:
  BlasThreads threads_;
  std::promise<void> done_;
  std::thread idleTeam_;
};

}  // namespace degree::core::cpu
