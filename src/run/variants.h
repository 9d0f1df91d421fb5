#pragma once

#include <algorithm>
#include <memory>

#include "src/passes/pipeline.h"
#include "src/passes/specialised.h"
#include "src/run/compile_policy.h"

namespace degree::core::ir {

/// What the runners of regions and loops need of the run that has reached them.
struct Visit {
  ExecutionContext& ec;
  const Graph& graph;
  /// By node.
  Values& values;
  CompilePolicy& policy;
  const PassObserver& observer;
};

/// The latest specialisations of one region or loop. A Variant has its Specialised in `code`.
template <class Variant>
class Variants {
 public:
  /// Null if none holds for these values; `failing` is then a guard of one that has their types, if there is any.
  std::shared_ptr<Variant> find(const Visit& visit, const Specialised::Guard*& failing) {
    ++lookups_;
    Device& device = visit.ec.device();
    failing = nullptr;
    const auto found = std::find_if(all_.rbegin(), all_.rend(), [&](const std::shared_ptr<Variant>& variant) {
      if (!variant->code.takes(visit.values)) return false;
      const Specialised::Guard* guard = variant->code.failingGuard(device, visit.values);
      if (failing == nullptr) failing = guard;
      return guard == nullptr;
    });
    device.residents().releaseLocks();
    return found != all_.rend() ? *found : nullptr;
  }

  /// Shapes that keep changing would spend more on planning than it saves.
  bool mayAdd() const { return added_ < kMost + lookups_ / 128; }

  void add(std::shared_ptr<Variant> variant) {
    ++added_;
    if (all_.size() == kMost) all_.erase(all_.begin());
    all_.push_back(std::move(variant));
  }

  const std::vector<std::shared_ptr<Variant>>& all() const { return all_; }

 private:
  static constexpr size_t kMost = 16;

  std::vector<std::shared_ptr<Variant>> all_;
  size_t lookups_ = 0;
  size_t added_ = 0;
};

}  // namespace degree::core::ir
