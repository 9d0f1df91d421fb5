#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "context/environment/environment.h"
#include "context/variables/operand.h"

namespace degree::core {

class ExecutionContext;
class Executor;
class FunctionResolver;
class Instruction;

using NamedValues = std::map<std::string, Value>;

/// Sees every instruction of a run.
class InstructionObserver {
 public:
  virtual ~InstructionObserver() = default;
  virtual void before(const Instruction& instruction, ExecutionContext& ec) = 0;
  /// Not called for an instruction that throws.
  virtual void after(const Instruction& instruction, ExecutionContext& ec) = 0;
};

/// How a host steers and watches runs from other threads.
struct RunControl {
  std::atomic<bool> cancelled = false;
  std::atomic<int64_t> instructionsDone = 0;
  std::atomic<int> line = 0;
  /// What runs the plans if they may be fused; or null.
  Executor* executor = nullptr;
};

/// The variables of the top level or of one call.
struct CallFrame {
  explicit CallFrame(const Scope& scope) : scope(scope), slots(scope.size()) {}

  const Scope& scope;
  std::vector<Value> slots;
  /// By slot, the last value of each variable that the host wants even if the plan removes it.
  std::map<int, Value> wanted;
  /// Whether an instruction may use up a variable, which is then lost if the instruction fails.
  bool reusesValues = true;
  const CallFrame* caller = nullptr;
};

/// The state of one run: its variables, and the device and environment that it uses.
class ExecutionContext final : public NextUses {
 public:
  /// Calls and blocks together, which keeps the interpreter within a thread's stack.
  static constexpr int kMaxDepth = 10000;

  /// `inputs` stand in for the files that the top level reads into variables of those names.
  ExecutionContext(Device& device, Environment& environment, RunControl& control, CallFrame& top,
                   const NamedValues& inputs)
      : device_(device),
        environment_(environment),
        control_(control),
        top_(top),
        frame_(&top),
        inputs_(inputs),
        outerNextUses_(std::exchange(device.residents().nextUses, this)) {}
  /// The same run on another device, with other variables.
  ExecutionContext(const ExecutionContext& other, Device& device, CallFrame& top)
      : ExecutionContext(device, other.environment_, other.control_, top, other.inputs_) {}
  ExecutionContext(const ExecutionContext&) = delete;
  ExecutionContext& operator=(const ExecutionContext&) = delete;
  ~ExecutionContext() override { device_.residents().nextUses = outerNextUses_; }

  Distances distances() const override;

  Device& device() const { return device_; }
  Environment& environment() const { return environment_; }
  CallFrame& frame() const { return *frame_; }

  /// Throws RunError for a variable that is not set.
  const Value& value(const Operand& operand) const {
    if (operand.isLiteral()) return operand.literal;
    const Value& held = frame_->slots[operand.slot];
    if (isUnset(held)) refuseUnset(operand);
    return held;
  }
  bool isSet(const Operand& operand) const { return operand.isLiteral() || !isUnset(frame_->slots[operand.slot]); }

  // These throw RunError, naming the operand, if it holds another kind of value. The last four wait for a scalar that
  // is on the device.
  const Matrix& matrix(const Operand& operand) const;
  const Frame& frame(const Operand& operand) const;
  const List& list(const Operand& operand) const;
  const Value& scalar(const Operand& operand) const;
  double number(const Operand& operand) const { return toDouble(scalar(operand)); }
  int64_t integer(const Operand& operand) const { return toInteger(scalar(operand)); }
  bool flag(const Operand& operand) const { return toBoolean(scalar(operand)); }
  std::string text(const Operand& operand) const { return toText(scalar(operand)); }

  /// Like `value`, but on a variable's last use it empties the variable, so that its cells can be reused.
  Value take(const Operand& operand);
  void set(const Operand& output, Value value) { frame_->slots[output.slot] = std::move(value); }
  /// Empties a variable, set or not, and returns what it held.
  Value remove(const Operand& variable) {
    Value& held = frame_->slots[variable.slot];
    if (!frame_->wanted.empty()) keepIfWanted(variable.slot);
    return std::exchange(held, {});
  }

  /// What the host bound in place of the file that the top level reads into `name`, or null.
  const Value* boundInput(const std::string& name) const;

  void checkCancelled() const {
    if (control_.cancelled.load(std::memory_order_relaxed)) throw Cancelled("the run was cancelled");
  }
  void noteProgress(int line, int64_t instructions = 1) const {
    // Only this thread writes, so no locked addition is needed.
    control_.instructionsDone.store(control_.instructionsDone.load(std::memory_order_relaxed) + instructions,
                                    std::memory_order_relaxed);
    control_.line.store(line, std::memory_order_relaxed);
  }

  /// Makes it that of a worker, which runs a part of `outer` on another thread than the host's.
  void workFor(const ExecutionContext& outer) {
    isWorker_ = true;
    depth_ = outer.depth_ - 1;
  }
  bool isWorker() const { return isWorker_; }

  /// Enters a block or, with a frame, a call, for a scope. Throws RunError past kMaxDepth.
  class Nested {
   public:
    explicit Nested(ExecutionContext& ec, CallFrame* frame = nullptr);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() {
      --ec_.depth_;
      ec_.frame_ = outer_;
    }

   private:
    ExecutionContext& ec_;
    CallFrame* outer_;
  };

  InstructionObserver* observer = nullptr;
  /// Finds the functions that a run calls by name.
  FunctionResolver* resolver = nullptr;
  /// Null if instructions run one by one.
  Executor* executor = nullptr;
  /// The current trip of each running loop, from 1, outermost first.
  std::vector<int64_t> loopTrips;

 private:
  [[noreturn]] void refuseUnset(const Operand& operand) const;
  void keepIfWanted(int slot);

  Device& device_;
  Environment& environment_;
  RunControl& control_;
  CallFrame& top_;
  CallFrame* frame_;
  const NamedValues& inputs_;
  const NextUses* outerNextUses_;
  int depth_ = 0;
  bool isWorker_ = false;
};

}  // namespace degree::core
