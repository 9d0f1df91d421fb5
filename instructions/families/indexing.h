#pragma once

#include "instructions/fields.h"

namespace degree::core {

class RightIndexInstruction final : public Instruction {
 public:
  explicit RightIndexInstruction(Fields& fields);

  void processInstruction(ExecutionContext& ec) const override;
  bool yieldsScalar() const { return yieldsScalar_; }

 private:
  bool yieldsScalar_;
  const Operand& in_;
  std::vector<const Operand*> bounds_;
  const Operand& out_;
};

}  // namespace degree::core
