#include "instructions/formula.h"

#include "context/ranks/split_frames.h"

namespace degree::core {
namespace {

class RunCalculator final : public Calculator {
 public:
  explicit RunCalculator(ExecutionContext& ec) : Calculator(ec.device()), ec_(ec) {}

  Term freshSeed() override { return ec_.environment().drawSeed(); }
  void checkpoint() override {
    ec_.checkCancelled();
    device.residents().releaseLocks();
  }

 private:
  ExecutionContext& ec_;
};

class FormulaInstruction final : public Instruction {
 public:
  explicit FormulaInstruction(Formula formula) : formula_(std::move(formula)) {}

  const Formula* formula() const override { return &formula_; }

  void processInstruction(ExecutionContext& ec) const override {
    if (formula_.isCopy) return ec.set(*outputs()[0], ec.take(*inputs()[0]));
    if (formula_.ofNumbers && computeNumbers(ec)) return;
    Terms in;
    in.reserve(inputs().size());
    for (const auto& input : inputs()) in.emplace_back(ec.take(*input)).operand = input.get();
    Terms results = formula_.compute(ec, in);
    for (size_t at = 0; at < outputs().size(); ++at) ec.set(*outputs()[at], std::move(results[at].value));
  }

 private:
  bool computeNumbers(ExecutionContext& ec) const {
    static const Value kAbsent;
    std::array<const Value*, 3> in = {&kAbsent, &kAbsent, &kAbsent};
    for (int at = 0; at < formula_.ofNumbers->arity; ++at) {
      in[at] = &ec.value(*inputs()[at]);
      if (!isNumber(*in[at])) return false;
    }
    ec.set(*outputs()[0], computeScalar(formula_.ofNumbers->op, formula_.ofNumbers->declared, *in[0], *in[1], *in[2]));
    return true;
  }

  Formula formula_;
};

}  // namespace

const Formula& Formula::copy() {
  static const Formula kCopy{
      .apply = [](Composer& /*composer*/, Terms& in) { return std::move(in); }, .isCopy = true, .ignoresSizes = true};
  return kCopy;
}

Terms Formula::compute(ExecutionContext& ec, Terms& operands) const {
  for (Term& operand : operands) {
    if (!takesSplitFrames && !isCopy && isSplitFrame(operand.value))
      operand.value = gatherIfSplitFrame(ec.device(), operand.value);
  }
  RunCalculator calculator(ec);
  return apply(calculator, operands);
}

InstructionPtr compose(Formula formula) { return std::make_unique<FormulaInstruction>(std::move(formula)); }

InstructionPtr compose(Fields& fields, size_t inputs, size_t outputs, Formula formula) {
  fields.inputs(0, inputs);
  for (size_t at = inputs; at < inputs + outputs; ++at) fields.output(at);
  return compose(std::move(formula));
}

}  // namespace degree::core
