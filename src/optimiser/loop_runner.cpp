#include "src/optimiser/loop_runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "instructions/algebra/streaming.h"
#include "kernels/portable/dense.h"
#include "src/optimiser/region_runner.h"

namespace degree::core::optimiser {
namespace {

using Then = LoopOutline::Piece::Then;
using Is = fused::LoopItem::Is;

constexpr size_t kMostVariants = 4;
/// Above both of these, the host's part in a trip no longer shows.
constexpr double kLongestTripSeconds = 200e-6;
constexpr double kLongestStepSeconds = 20e-6;
/// The host looks for Ctrl-C about this often.
constexpr double kSecondsPerLaunch = 0.05;

bool holds(const std::vector<int>& slots, int slot) {
  return std::find(slots.begin(), slots.end(), slot) != slots.end();
}

int conditionSlot(const ExecutionContext& ec, size_t piece) { return int(ec.frame().slots.size() + piece); }

/// Makes the buffers of a loop's variables, with copies of their values. The small ones share their launches.
class BufferMaker {
 public:
  explicit BufferMaker(Device& device) : device_(device) {}

  Value make(const Signature& signature, const Value& initial) {
    if (isMatrix(initial) && signature.cells() > fused::kSmallCells) return std::get<Matrix>(initial)->clone();
    Value buffer = signature.isMatrix() ? Value(GPUObject::allocateDense(device_, signature.rows, signature.cols))
                                        : Value(DeviceScalar::allocate(device_, signature.type));
    if (isMatrix(initial)) {
      queue({deviceMemoryOf(buffer), deviceMemoryOf(initial), 0, signature.cells()});
    } else if (!isUnset(initial)) {
      const CellOperand scalar = toCellOperand(initial);
      queue({deviceMemoryOf(buffer), scalar.data, scalar.constant, 0});
    }
    return buffer;
  }

  void finishCopies() { device_.forEach(kernel_, std::exchange(queued_, 0) * kernel_.longest); }

 private:
  void queue(const CopySeveral::Copy& copy) {
    kernel_.copies[queued_++] = copy;
    kernel_.longest = std::max(kernel_.longest, copy.cells);
    if (queued_ == CopySeveral::kMost) finishCopies();
  }

  Device& device_;
  CopySeveral kernel_{.longest = 1};
  int queued_ = 0;
};

/// Ends a recording, and frees what was allocated for it, however its scope is left.
class Recording {
 public:
  Recording(Device& device, fused::DeviceLoop& loop) : device_(device), loop_(loop) { device.recordInto(&buffers_); }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    device_.recordInto(nullptr);
    loop_.forget();
  }

 private:
  Device& device_;
  fused::DeviceLoop& loop_;
  std::vector<Buffer> buffers_;
};

}  // namespace

/// Traces the pieces in order, following which variables are certainly set.
class LoopRunner::Planner {
 public:
  Planner(Variant& variant, const LoopOutline& loop, ExecutionContext& ec) : variant_(variant), loop_(loop), ec_(ec) {
    for (const auto& [slot, signature] : variant.entry) {
      set_[slot] = true;
      if (holds(loop.changed, slot)) giveBuffer(slot, signature);
    }
  }

  void plan() {
    const std::map<int, std::optional<bool>> atEntry = set_;
    std::vector<std::map<int, std::optional<bool>>> branches;
    for (const LoopOutline::Piece& piece : loop_.pieces) {
      planPiece(piece);
      if (piece.then == Then::If) branches.push_back(set_);
      if (piece.then == Then::Else) std::swap(set_, branches.back());
      if (piece.then == Then::EndIf) {
        for (const int slot : loop_.changed) {
          if (stateOf(set_, slot) != stateOf(branches.back(), slot)) set_[slot] = std::nullopt;
        }
        branches.pop_back();
      }
      items_.push_back({std::array{Is::If, Is::Else, Is::EndIf, Is::Repeat}[size_t(piece.then)]});
      if (piece.condition != nullptr) items_.back().values = {conditionSlot(ec_, variant_.pieces.size() - 1)};
    }
    for (const auto& entry : variant_.buffers) {
      if (stateOf(set_, entry.first) != stateOf(atEntry, entry.first))
        throw Refusal{"a variable is not set on every trip"};
    }
    if (variant_.tripSeconds > std::max(kLongestTripSeconds, kLongestStepSeconds * double(items_.size())))
      throw Refusal{"a trip is long, so the host is no burden"};
    variant_.loop = ec_.device().fuser().prepareLoop(items_);
    if (!variant_.loop) throw Refusal{"the device cannot repeat all of its steps"};
  }

 private:
  /// Whether the variable is set; nothing if that depends on a branch.
  static std::optional<bool> stateOf(const std::map<int, std::optional<bool>>& states, int slot) {
    const auto found = states.find(slot);
    return found != states.end() ? found->second : false;
  }

  void giveBuffer(int slot, Signature signature) {
    if (signature.isScalar()) signature = {Form::DeviceScalar, signature.type};
    if (signature.form == Form::DeviceScalar ? signature.type == ScalarType::String : signature.form != Form::Dense) {
      throw Refusal{"it changes a string, a list or a sparse matrix"};
    }
    if (variant_.buffers.try_emplace(slot, signature).first->second != signature)
      throw Refusal{"a variable changes its shape or type"};
  }

  Ref readInput(Graph& graph, int slot) const {
    if (stateOf(set_, slot) != true) throw Refusal{"a variable is not set on every trip"};
    const bool changes = holds(loop_.changed, slot);
    if (changes && !variant_.buffers.contains(slot)) throw Refusal{"a variable is not set on every trip"};
    return graph.input(slot, changes ? variant_.buffers.at(slot) : variant_.entry.at(slot), !changes);
  }

  int commit(Graph& graph, Ref value, int slot) {
    const Node node = graph[value];
    giveBuffer(slot, {node.form, node.type, graph.rowsOf(value), graph.colsOf(value)});
    // Another commit may overwrite the variable that this one reads, or shares its cells with.
    if ((node.op == Op::Input || node.op == Op::Call || node.op == Op::Item) && !node.invariant)
      value = graph.copy(value, -1);
    return graph.copy(value, slot).node;
  }

  void planPiece(const LoopOutline::Piece& piece) {
    const size_t position = variant_.pieces.size();
    Specialisation& code = *variant_.pieces.emplace_back(std::make_unique<Specialisation>(ec_.device(), true));
    Tracer tracer(code.graph, ec_.frame(), variant_.settings, [&](int slot) { return readInput(code.graph, slot); });
    for (const Instruction* instruction : piece.region.instructions) tracer.trace(*instruction);
    std::vector<int> results;
    if (piece.condition != nullptr) {
      const Ref condition = tracer.read(*piece.condition);
      if (!code.graph[condition].isScalar()) throw Refusal{"a condition is no scalar"};
      results.push_back(commit(code.graph, condition, conditionSlot(ec_, position)));
      if (piece.removesCondition) tracer.remove(piece.condition->slot);
    }
    for (const auto& [slot, effect] : tracer.effects) {
      const bool wanted = holds(variant_.wanted, slot);
      if (wanted && effect.removed) throw Refusal{"it removes an output"};
      if (!effect.removed && (wanted || holds(loop_.variables, slot)))
        results.push_back(commit(code.graph, *effect.value, slot));
      set_[slot] = !effect.removed;
    }
    code.plan(std::move(results));
    variant_.tripSeconds += code.fusedSeconds();
    for (const Step& step : code.each.steps) addItem(code.graph, step);
    earlierNodes_ += int(code.graph.nodes.size());
  }

  void addItem(const Graph& graph, const Step& step) {
    const Node& node = graph.nodes[step.members[0]];
    if (node.form == Form::HostScalar) {
      const auto onHost = [&](Ref arg) { return graph[arg].form == Form::HostScalar; };
      if (std::all_of(node.args.begin(), node.args.end(), onHost)) return;
      throw Refusal{fmt::format("{} on line {} needs the host", node.origin->opcode(), node.origin->location().line)};
    }
    // Sparse routines wait, and keep what they convert.
    const auto sparse = [&](Ref arg) { return graph[arg].form == Form::MaybeSparse; };
    if (node.op == Op::Sampled || (!step.stage && std::any_of(node.args.begin(), node.args.end(), sparse))) {
      throw Refusal{"it works on a sparse matrix"};
    }
    variant_.callsRoutines = variant_.callsRoutines || node.op == Op::Call;
    items_.push_back(step.stage ? fused::LoopItem{Is::Kernel, &step.stage->kernel} : fused::LoopItem{Is::OtherWork});
    if (!step.stage) return;
    for (const Ref value : step.stage->values) {
      const int slot = std::max(graph[value].slot, graph[value].commitsTo);
      items_.back().values.push_back(slot >= 0 ? slot : -1 - earlierNodes_ - value.node);
    }
  }

  Variant& variant_;
  const LoopOutline& loop_;
  ExecutionContext& ec_;
  std::map<int, std::optional<bool>> set_;
  std::vector<fused::LoopItem> items_;
  int earlierNodes_ = 0;
};

LoopRunner::Variant* LoopRunner::variantFor(const LoopOutline& loop, ExecutionContext& ec) {
  Variant key;
  for (const auto& entry : ec.frame().wanted) {
    if (holds(loop.changed, entry.first)) key.wanted.push_back(entry.first);
  }
  bool anyMatrix = false;
  for (const std::vector<int>* slots : {&loop.variables, &std::as_const(key.wanted)}) {
    for (const int slot : *slots) {
      const Value& value = ec.frame().slots[slot];
      if (isUnset(value)) continue;
      if (isInBlocks(value)) return nullptr;
      Signature& signature = key.entry[slot] = signatureOf(value);
      anyMatrix = anyMatrix || signature.isMatrix();
      if (!holds(loop.changed, slot)) continue;
      // Only the host can hold a larger count exactly.
      if (signature.type == ScalarType::Integer && pendingScalar(value) == nullptr &&
          std::abs(toDouble(value)) > 0x1p50)
        return nullptr;
      signature.isView = false;
      if (signature.isScalar()) signature.form = Form::DeviceScalar;
    }
  }
  ec.device().residents().releaseLocks();
  if (!anyMatrix) return nullptr;
  for (Variant& variant : variants_) {
    if (variant.entry == key.entry && variant.wanted == key.wanted && holdIn(variant.settings, ec.frame()))
      return &variant;
  }
  if (variants_.size() == kMostVariants) return nullptr;
  Variant& variant = variants_.emplace_back(std::move(key));
  try {
    Planner(variant, loop, ec).plan();
  } catch (const Refusal& refusal) {
    variant.refusal = refusal.reason;
    variant.pieces.clear();
  }
  return &variant;
}

bool LoopRunner::isReady(Variant& variant, fused::Urgency urgency) {
  if (urgency == fused::Urgency::Wait) isReady(variant, fused::Urgency::Background);
  bool ready = variant.loop->isReady(urgency);
  for (const auto& piece : variant.pieces) {
    ready = piece->once.isReady(urgency) && ready;
    if (variant.loop->usesPreparedKernels()) ready = piece->each.isReady(urgency) && ready;
  }
  return ready;
}

void LoopRunner::run(Variant& variant, const LoopOutline& loop, ExecutionContext& ec) {
  static const std::string kOpcode = "device loop";
  Device& device = ec.device();
  std::vector<Value>& slots = ec.frame().slots;
  std::vector<Evaluation> evaluations;
  evaluations.reserve(variant.pieces.size());
  for (const auto& piece : variant.pieces) {
    Evaluation& evaluation = evaluations.emplace_back(piece->graph, ec);
    for (size_t id = 0; id < piece->graph.nodes.size(); ++id) {
      const Node& node = piece->graph.nodes[id];
      if (node.op == Op::Input && node.invariant) evaluation.bind(int(id), slots[node.slot]);
    }
    std::vector<Value> hoisted;
    piece->supplyHoisted(evaluation, hoisted);
  }

  // From here on everything stays locked, and nothing is left to upload or convert while recording.
  device.beginInstruction(kOpcode, loop.location);
  std::map<int, Value> buffers;
  BufferMaker maker(device);
  for (const auto& [slot, signature] : variant.buffers)
    buffers[slot] = maker.make(signature, variant.entry.contains(slot) ? slots[slot] : Value());
  maker.finishCopies();
  std::vector<Value> held;
  for (size_t at = 0; at < evaluations.size(); ++at) {
    for (size_t id = 0; id < evaluations[at].values.size(); ++id) {
      const Node& node = variant.pieces[at]->graph.nodes[id];
      if (node.op == Op::Input && !node.invariant) evaluations[at].bind(int(id), buffers.at(node.slot));
      const Value& value = held.emplace_back(evaluations[at].values[id]);
      if (!isMatrix(value)) continue;
      node.form == Form::Dense ? void(std::get<Matrix>(value)->acquireDenseRead())
                               : void(std::get<Matrix>(value)->acquireSparseRead());
    }
    evaluations[at].loopBuffers = &buffers;
  }

  const Recording recording(device, *variant.loop);
  const double* condition = nullptr;
  variant.loop->beginRecording();
  for (size_t at = 0; at < evaluations.size(); ++at) {
    evaluations[at].run(variant.pieces[at]->each);
    if (loop.pieces[at].condition != nullptr)
      condition = static_cast<double*>(deviceMemoryOf(buffers.at(conditionSlot(ec, at))));
    switch (loop.pieces[at].then) {
      case Then::If: variant.loop->beginIf(condition); break;
      case Then::Else: variant.loop->beginElse(); break;
      case Then::EndIf: variant.loop->endIf(); break;
      case Then::Repeat: variant.loop->endRecording(condition); break;
    }
  }
  device.recordInto(nullptr);
  do {
    ec.checkCancelled();
    variant.loop->launch(Index(kSecondsPerLaunch / variant.tripSeconds));
  } while (device.fetch(condition) != 0);
  for (auto& [slot, buffer] : buffers) {
    if (variant.entry.contains(slot)) slots[slot] = std::move(buffer);
  }
  device.endInstruction();
}

bool LoopRunner::finish(const LoopOutline& loop, ExecutionContext& ec, int64_t trips) {
  Variant* variant = variantFor(loop, ec);
  if (variant == nullptr || !variant->refusal.empty()) return false;
  // A routine times its ways of working when it first meets a shape, which it cannot do while being recorded.
  if (variant->callsRoutines && trips == 0) return false;
  constexpr double kHostSecondsPerTrip = 30e-6;
  attempts_ += trips + 1;
  if (!isReady(*variant, urgencyFor(ec.device(), double(attempts_) * kHostSecondsPerTrip))) return false;
  ec.device().settleFaults();
  try {
    run(*variant, loop, ec);
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    // No variable has changed yet. If the fault is the plan's, its instruction now raises it with its place.
    ec.device().abandonInstruction();
    variant->refusal = "recording it failed: " + error.cause();
    ec.device().log().debug(variant->refusal);
    return false;
  }
}

std::string LoopRunner::describe(const LoopOutline& loop) const {
  if (!loop.obstacle.empty()) return "  on the host: " + loop.obstacle + "\n";
  std::string text;
  for (const Variant& variant : variants_) {
    if (!variant.refusal.empty()) continue;
    text += fmt::format("  on the device, as {}:\n", variant.loop->kind());
    for (size_t at = 0; at < variant.pieces.size(); ++at) {
      text += variant.pieces[at]->describe("    ") +
              std::array{"   if\n", "   else\n", "   end\n", ""}[size_t(loop.pieces[at].then)];
    }
  }
  return text.empty() && !variants_.empty() ? "  on the host: " + variants_.back().refusal + "\n" : text;
}

}  // namespace degree::core::optimiser
