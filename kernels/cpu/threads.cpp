#include "kernels/cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace degree::core {
namespace {

/// How many forks lie between the process that loaded the library and this one.
std::atomic<int> forks = 0;
[[maybe_unused]] const int kCountingForks = pthread_atfork(nullptr, nullptr, [] { ++forks; });

/// 0 for none.
thread_local int ownLimit = 0;
thread_local bool isInPart = false;

/// Lets one thread wait for a condition on sequentially consistent atomics, and others wake it after changing them.
class Waiter {
 public:
  template <class Condition>
  void waitUntil(Condition holds) {
    // About what sleeping and waking cost, so that neither an idle machine nor a busy one loses much.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (!holds()) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock lock(mutex_);
      isAsleep_ = true;
      changed_.wait(lock, holds);
      isAsleep_ = false;
      return;
    }
  }

  void wake() {
    if (!isAsleep_) return;
    { const std::lock_guard untilItWaits(mutex_); }
    changed_.notify_one();
  }

 private:
  std::atomic<bool> isAsleep_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

struct Job {
  void (*run)(const void* body, int part);
  const void* body;

  void runPart(int part) const {
    const ThreadLimit alone(1);
    const BlasThreads one(1);
    const bool wasInPart = std::exchange(isInPart, true);
    run(body, part);
    isInPart = wasInPart;
  }
};

/// One thread's helpers. Each is always offered the same part, whose cells its core may still hold.
class Helpers {
 public:
  Helpers() = default;
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers() {
    for (const auto& helper : helpers_) tell(*helper, State::Dismissed);
    for (const auto& helper : helpers_) helper->thread.join();
  }

  /// A fork copies none of the threads.
  bool isFromParent() const { return forksAtStart_ != forks; }

  void run(int parts, Job job) {
    const int helped = hire(parts - 1);
    job_ = job;
    for (int at = 0; at < helped; ++at) tell(*helpers_[at], State::Offered);
    job.runPart(0);
    for (int part = parts - 1; part > 0; --part) {
      if (part > helped || take(*helpers_[part - 1], State::Idle)) job.runPart(part);
    }
    for (int at = 0; at < helped; ++at) owner_.waitUntil([&] { return helpers_[at]->state == State::Idle; });
  }

 private:
  enum class State { Idle, Offered, Working, Dismissed };

  struct alignas(64) Helper {
    std::atomic<State> state = State::Idle;
    Waiter waiter;
    std::thread thread;
  };

  static void tell(Helper& helper, State state) {
    helper.state = state;
    helper.waiter.wake();
  }

  static bool take(Helper& helper, State next) {
    State offered = State::Offered;
    return helper.state.compare_exchange_strong(offered, next);
  }

  /// Returns how many there are of those wanted, which is fewer if the system refuses more threads.
  int hire(size_t wanted) {
    helpers_.reserve(wanted);
    try {
      while (helpers_.size() < wanted) {
        auto helper = std::make_unique<Helper>();
        helper->thread = std::thread(&Helpers::serve, this, helper.get(), int(helpers_.size()) + 1);
        helpers_.push_back(std::move(helper));
      }
    } catch (const std::system_error&) {
      return int(helpers_.size());
    }
    return int(wanted);
  }

  void serve(Helper* self, int part) {
    useAllPlaces();
    while (self->state != State::Dismissed) {
      self->waiter.waitUntil([&] { return self->state != State::Idle; });
      if (!take(*self, State::Working)) continue;
      job_.runPart(part);
      self->state = State::Idle;
      owner_.wake();
    }
  }

  int forksAtStart_ = forks;
  Job job_{};
  Waiter owner_;
  std::vector<std::unique_ptr<Helper>> helpers_;
};

struct DismissUnlessFromParent {
  void operator()(Helpers* helpers) const {
    if (!helpers->isFromParent()) delete helpers;
  }
};

}  // namespace

void useAllPlaces() {
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &all);
  }
  if (CPU_COUNT(&all) > 0) sched_setaffinity(0, sizeof(all), &all);
}

int threadLimit() {
  if (omp_in_parallel() != 0) return 1;
  return ownLimit > 0 ? ownLimit : omp_get_max_threads();
}

ThreadLimit::ThreadLimit(int threads) : outer_(std::exchange(ownLimit, threads)) {}
ThreadLimit::~ThreadLimit() { ownLimit = outer_; }

BlasThreads::BlasThreads(int threads) : hosts_(omp_get_max_threads()) { omp_set_num_threads(forks > 0 ? 1 : threads); }
BlasThreads::~BlasThreads() { omp_set_num_threads(hosts_); }

void runSideBySide(int parts, void (*run)(const void* body, int part), const void* body) {
  const Job job{run, body};
  if (parts == 1 || isInPart) {
    for (int part = 0; part < parts; ++part) job.runPart(part);
    return;
  }
  thread_local std::unique_ptr<Helpers, DismissUnlessFromParent> helpers;
  if (!helpers || helpers->isFromParent()) helpers.reset(new Helpers);
  helpers->run(parts, job);
}

}  // namespace degree::core
