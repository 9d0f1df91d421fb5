#include <fmt/core.h>

#include "instructions/families/families.h"
#include "instructions/formula.h"
#include "instructions/frames/frame_blocks.h"
#include "instructions/values/lists.h"

// Transposing, reshaping and joining.

namespace degree::core {
namespace {

InstructionPtr makeReshape(Fields& fields) {
  fields.inputs(0, 3);
  fields.size() > 4 ? fields.input(fields.last() - 1) : fields.constant(true);
  fields.output(fields.last());
  return compose(Formula::of([](Composer& c, Terms& in) {
    return c.reshape(in[0], {c.integer(in[1]), c.integer(in[2])}, c.flag(in[3]));
  }));
}

/// Opens lists, and the lists in them.
void collectParts(const Composer& c, const Term& term, Terms& parts, std::vector<Frame>& frames) {
  if (c.isMatrix(term)) return parts.push_back(term);
  if (isFrame(term.value)) return frames.push_back(std::get<Frame>(term.value));
  if (!isList(term.value))
    throw RunError(fmt::format("expected a matrix, a frame or a list of them, but got {}", describe(term.value)));
  for (const Value& item : std::get<List>(term.value)->items) collectParts(c, item, parts, frames);
}

Term joined(Composer& c, const Terms& in, Along along) {
  Terms parts;
  std::vector<Frame> frames;
  for (const Term& operand : in) collectParts(c, operand, parts, frames);
  if (!frames.empty() && !parts.empty()) throw RunError("cannot join matrices and frames; use as.frame");
  if (!frames.empty()) return joinFrames(frames, along);
  return parts.empty() ? c.fill({0, 0}, 0.0) : c.concatenate(std::move(parts), along);
}

InstructionPtr makeAppend(Fields& fields) {
  fields.inputs(0, 2);
  fields.output(3);
  const Along along = fields.flag(4, true) ? Along::Row : Along::Column;
  return compose(Formula::of([along](Composer& c, Terms& in) -> Term {
    if (auto* list = std::get_if<List>(&in[0].value)) return appendToList(std::move(*list), in[1].value);
    if (c.typeOf(in[0]).isScalar())
      return c.map(CellOp::Add, c.map(CellOp::Add, std::move(in[0]), std::string("\n")), c.scalar(in[1]));
    return isFrame(in[0].value) ? joined(c, in, along) : c.concatenate(std::move(in), along);
  }));
}

InstructionFactory binding(Along along) {
  return [along](Fields& fields) {
    return compose(fields, fields.last(), 1,
                   Formula::of([along](Composer& c, Terms& in) { return joined(c, in, along); }));
  };
}

}  // namespace

void addReorgOpcodes(OpcodeTable& table) {
  table.add("r'", "A out [threads]", "The transpose, as a view.",
            composingForAnySize(1, 1, [](Composer& c, Terms& in) { return c.transpose(in[0]); }));
  table.add("rdiag", "A out [threads]", "A column as a diagonal matrix, or the diagonal of a square one.",
            composing(1, 1, [](Composer& c, Terms& in) { return c.diagonal(in[0]); }));
  table.add("rshape", "A rows cols [dims] [byRow] out", "The same cells in another shape.", makeReshape);
  table.add("append", "A B offset out [cbind]",
            "B beside A, or below it if cbind is false; a last item of a list; a last line of a string.", makeAppend);
  table.add("cbind", "A... out", "The matrices or frames, or lists of them, side by side.", binding(Along::Row));
  table.add("rbind", "A... out", "The matrices or frames, or lists of them, one below the other.",
            binding(Along::Column));
}

}  // namespace degree::core
