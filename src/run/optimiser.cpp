#include "src/run/optimiser.h"

#include <list>
#include <unordered_map>

#include "src/run/activation.h"
#include "src/run/explanation.h"

namespace degree::core::ir {
namespace {

/// A body for one choice of ports. It has no code if it is left to the interpreter.
struct Compiled {
  Compiled(Ports ports, std::shared_ptr<const Graph> graph) : ports(std::move(ports)) {
    if (graph) code.emplace(std::move(graph));
  }

  Ports ports;
  std::optional<Code> code;
};

struct Entry {
  std::weak_ptr<const void> lifetime;
  std::list<Compiled> versions;
};

}  // namespace

struct Optimiser::State {
  State(Device& device, const PassObserver& observer) : pipeline(observer), policy(device) {}

  Entry& entryOf(const std::shared_ptr<const void>& lifetime) {
    const auto [found, isNew] = entries.try_emplace(lifetime.get());
    if (isNew) found->second.lifetime = lifetime;
    return found->second;
  }

  void tidy() {
    if (entries.size() < 2 * sizeAfterTidying) return;
    std::erase_if(entries, [](const auto& entry) { return entry.second.lifetime.expired(); });
    pipeline.tidy();
    sizeAfterTidying = entries.size() + 1;
  }

  Pipeline pipeline;
  CompilePolicy policy;
  /// By the address of a plan's or a function's lifetime, which the weak pointer keeps from being used again.
  std::unordered_map<const void*, Entry> entries;
  size_t sizeAfterTidying = 1;
};

Optimiser::Optimiser(Device& device, PassObserver observer)
    : device_(device), observer_(std::move(observer)), state_(std::make_unique<State>(device, observer_)) {}

Optimiser::~Optimiser() = default;

void Optimiser::clear() { state_ = std::make_unique<State>(device_, observer_); }

void Optimiser::run(const Program& program, ExecutionContext& ec) {
  constexpr size_t kMostVersions = 8;
  state_->tidy();
  state_->policy.beginRun();
  CallFrame& frame = ec.frame();
  Ports ports{.keepsRemoved = true};
  for (int slot = 0; slot < int(frame.slots.size()); ++slot) {
    if (!isUnset(frame.slots[slot])) ports.inputs.push_back(slot);
  }
  for (const auto& entry : frame.wanted) ports.outputs.push_back(entry.first);
  std::list<Compiled>& versions = state_->entryOf(program.lifetime).versions;
  auto compiled = std::find_if(versions.begin(), versions.end(), [&](Compiled& other) { return other.ports == ports; });
  if (compiled == versions.end()) {
    if (versions.size() == kMostVersions) versions.pop_front();
    compiled = versions.emplace(versions.end(), ports, state_->pipeline.compile(program.body, program.scope, ports));
  }
  if (!compiled->code) return executeBody(program.body, ec);
  frame.wanted.clear();
  Activation(*compiled->code, ports.inputs, ec, state_->policy, observer_).run(ports.outputs);
}

void Optimiser::run(const Function& function, ExecutionContext& ec) {
  std::list<Compiled>& versions = state_->entryOf(function.lifetime).versions;
  // What one rank learns in its own work must not change how it plans the work of all.
  const bool isOwnWork = device_.doesOwnWork();
  while (versions.size() <= size_t(isOwnWork))
    versions.emplace_back(portsOf(function), state_->pipeline.graphOf(function));
  Compiled& compiled = isOwnWork ? versions.back() : versions.front();
  if (!compiled.code) return executeBody(function.body, ec);
  // On the heap, to keep the stack of a deep recursion small.
  std::make_unique<Activation>(*compiled.code, compiled.ports.inputs, ec, state_->policy, observer_)
      ->run(compiled.ports.outputs);
}

Values Optimiser::runTrips(Code& code, int loop, Range trips, const std::vector<int>& ids, const Values& values,
                           ExecutionContext& ec) {
  state_->tidy();
  state_->policy.beginRun();
  return Activation(code, {}, ec, state_->policy, observer_).runAlone(loop, trips, ids, values);
}

std::string Optimiser::explain(bool asIr) const {
  Explanations explanations;
  for (const auto& [address, entry] : state_->entries) {
    for (const Compiled& compiled : entry.versions) {
      if (compiled.code && !entry.lifetime.expired()) ir::explain(*compiled.code, asIr, explanations);
    }
  }
  std::string text;
  for (const auto& explanation : explanations) text += explanation.second;
  return text;
}

}  // namespace degree::core::ir
