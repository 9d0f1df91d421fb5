#include <fmt/core.h>

#include "context/text/number_text.h"
#include "instructions/families/families.h"
#include "instructions/formula.h"

namespace degree::core {
namespace {

InstructionPtr makeProduct(Fields& fields) {
  if (fields.has(3) && parseBoolean(fields.peek(3)))
    throw PlanError("the transpose flags come after a number of threads");
  return compose(fields, 2, 1,
                 Formula::of([left = fields.flag(4, false), right = fields.flag(5, false)](Composer& c, Terms& in) {
                   return c.product(left ? c.transpose(in[0]) : in[0], right ? c.transpose(in[1]) : in[1]);
                 }).ignoringSizes());
}

InstructionPtr makeSelfProduct(Fields& fields) {
  return compose(fields, 1, 1, Formula::of([left = fields.choice(2, {"LEFT", "RIGHT"}) == 0](Composer& c, Terms& in) {
                                 return left ? c.product(c.transpose(in[0]), in[0])
                                             : c.product(in[0], c.transpose(in[0]));
                               }).ignoringSizes());
}

InstructionPtr makeChain(Fields& fields) {
  const bool hasThird = fields.has(4) && !parseShortLiteral(fields.peek(4));
  const size_t type = hasThird ? fields.choice(4, {"XtwXv", "XtXvy"}) : fields.choice(3, {"XtXv"});
  const CellOp op = type == 0 ? CellOp::Multiply : CellOp::Subtract;
  return compose(fields, hasThird ? 3 : 2, 1, Formula::of([=](Composer& c, Terms& in) {
                   const Shape x = c.matrix(in[0]);
                   for (size_t at = 1; at < in.size(); ++at) {
                     const Shape column{at == 1 ? x.cols : x.rows, 1};
                     if (c.matrix(in[at]) == column) continue;
                     c.require(in[at], column,
                               fmt::format("for a matrix of {}, '{}'", formatShape(x), in[at].operand->name));
                   }
                   return c.chain(in[0], in[1], op, hasThird ? in[2] : Term());
                 }));
}

}  // namespace

void addProductOpcodes(OpcodeTable& table) {
  table.add("ba+*", "A B out [threads] [transposeA] [transposeB]", "The matrix product.", makeProduct);
  table.add("tsmm", "A out LEFT|RIGHT [threads]", "t(A) %*% A on the LEFT, A %*% t(A) on the RIGHT.", makeSelfProduct);
  table.add("mmchain", "X v [w] out XtXv|XtwXv|XtXvy [threads]",
            "t(X) %*% (X %*% v), with the inner product times w or minus w.", makeChain);
}

}  // namespace degree::core
