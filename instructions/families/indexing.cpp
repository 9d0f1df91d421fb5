#include "context/ranks/split_frames.h"
#include "instructions/families/families.h"
#include "instructions/formula.h"
#include "instructions/frames/frame_blocks.h"
#include "instructions/frames/frame_casts.h"
#include "instructions/values/lists.h"

namespace degree::core {
namespace {

/// The last four terms.
Bounds boundsIn(const Composer& c, const Terms& in) {
  const Term* first = &in[in.size() - 4];
  return {c.scalar(first[0]), c.scalar(first[1]), c.scalar(first[2]), c.scalar(first[3])};
}

Window windowIn(Composer& c, const FrameObject& frame, const Bounds& bounds) {
  return frameWindow(frame, c.integer(bounds[0]), c.integer(bounds[1]), c.integer(bounds[2]), c.integer(bounds[3]));
}

Frame sliceAnyFrame(Device& device, const FrameObject& frame, Window window) {
  if (!frame.split) return sliceFrame(frame, window);
  Peers& peers = *device.peers();
  const RowRange rows = RowRange{window.top, window.bottom}.within(frame.split->ranges[peers.rank()]);
  return stackFrameShares(peers, sliceFrame(*frame.split->share, {rows.top, rows.bottom, window.left, window.right}));
}

InstructionPtr makeRightIndex(Fields& fields) {
  const bool yieldsScalar = OperandText(fields.peek(5)).dataType == "scalar";
  Formula formula = Formula::withSplitFrames([yieldsScalar](Composer& c, Terms& in) -> Term {
    Bounds bounds = boundsIn(c, in);
    if (const auto* list = std::get_if<List>(&in[0].value)) return sliceList(*list, bounds[0].value, bounds[1].value);
    if (const auto* frame = std::get_if<Frame>(&in[0].value)) {
      const Frame part = sliceAnyFrame(c.device, **frame, windowIn(c, **frame, bounds));
      return yieldsScalar ? frameToScalar(*std::get<Frame>(gatherIfSplitFrame(c.device, part))) : part;
    }
    Term part = c.slice(std::move(in[0]), std::move(bounds));
    return yieldsScalar ? c.toScalar(c.require(part, {1, 1}, "to be a scalar, the selection")) : part;
  });
  formula.indexing = yieldsScalar ? Formula::Indexing::ReadsCell : Formula::Indexing::ReadsBlock;
  return compose(fields, 5, 1, std::move(formula).ignoringSizes());
}

Term leftIndex(Composer& c, Terms& in) {
  Bounds bounds = boundsIn(c, in);
  if (auto* list = std::get_if<List>(&in[0].value))
    return overwriteList(std::move(*list), bounds[0].value, bounds[1].value, in[1].value);
  if (const auto* frame = std::get_if<Frame>(&in[0].value))
    return overwriteFrame(**frame, windowIn(c, **frame, bounds), in[1].value);
  return c.update(std::move(in[0]), std::move(bounds), std::move(in[1]));
}

InstructionPtr makeLeftIndex(Fields& fields) {
  Formula formula = Formula::of(leftIndex);
  formula.indexing = Formula::Indexing::Writes;
  return compose(fields, 6, 1, std::move(formula).ignoringSizes());
}

}  // namespace

void addIndexingOpcodes(OpcodeTable& table) {
  table.add("rightIndex", "A rowFrom rowTo colFrom colTo out [threads]",
            "A block of a matrix or frame, or items of a list by number or name; bounds count from 1 and are included.",
            makeRightIndex);
  table.add("leftIndex", "A B rowFrom rowTo colFrom colTo out [threads]", "A with B in a block, or in items of a list.",
            makeLeftIndex);
}

}  // namespace degree::core
