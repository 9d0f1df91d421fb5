#pragma once

// The CPU's threads are degree's own, and not OpenMP's. Those spin for milliseconds, wait for each other even when the
// system has put one aside, and hang a forked child, and only the process's environment can change any of that.

namespace degree::core {

/// How many threads the calling one may use: its ThreadLimit, or else what OpenMP would give it.
int threadLimit();

/// For a new thread. Under OMP_PROC_BIND, OpenMP has tied the first thread to one place, which it would share.
void useAllPlaces();

/// Sets the calling thread's limit for a scope.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int outer_;
};

/// For a scope, sets how many OpenMP threads OpenBLAS starts for the calling thread. A forked process gets one.
class BlasThreads {
 public:
  explicit BlasThreads(int threads);
  BlasThreads(const BlasThreads&) = delete;
  BlasThreads& operator=(const BlasThreads&) = delete;
  ~BlasThreads();

 private:
  int hosts_;
};

void runSideBySide(int parts, void (*run)(const void* body, int part), const void* body);

/// Calls body(part) for each part, in which both limits are 1. A part whose thread is slow to start is run by the
/// caller, so parts must not wait for each other. `body` must not throw.
template <class Body>
void runSideBySide(int parts, const Body& body) {
  runSideBySide(
      parts, [](const void* erased, int part) { (*static_cast<const Body*>(erased))(part); }, &body);
}

}  // namespace degree::core
