#include <bit>
#include <cmath>

#include "instructions/primitives/composer.h"
#include "instructions/primitives/exactness.h"
#include "instructions/primitives/gather.h"
#include "kernels/portable/ordering.h"

// The first rows of an order, without sorting the rest. The rows are cut into groups. The first k of all lie in the k
// groups whose own first rows come earliest, so only those are sorted.

namespace degree::core {
namespace {

Positions firstInOrder(const Matrix& matrix, Index column, bool descending, Index count) {
  Device& device = matrix->device();
  const Index rows = matrix->rows();
  const int keyBits = 8 * int(device.cellBytes());
  // This keeps both sorts equally short.
  const GroupedRows grouped{matrix->acquireDenseRead(), column, descending,
                            Index(std::sqrt(double(rows) / double(count)))};
  const Index groupCount = ceilDiv(rows, grouped.size);

  const Positions groups = cycle(device, groupCount);
  const Buffer least = device.allocate(groupCount, NumberType::Int64);
  device.forEachInTeams(FindLeastKeys{grouped, least.as<uint64_t>()}, groupCount, grouped.size);
  device.backend().sortByKey(least.as<uint64_t>(), groups.data(), sizeof(Index), groupCount, keyBits);
  // Back in the order of their rows, which decides ties. The values are of no use.
  if (count > 1) {
    device.backend().sortByKey(groups.buffer.as<uint64_t>(), least.data(), sizeof(uint64_t), count,
                               int(std::bit_width(uint64_t(groupCount))));
  }

  const Index candidates = count * grouped.size;
  Positions order{device.allocate(candidates, NumberType::Int64), count};
  const Buffer keys = device.allocate(candidates, NumberType::Int64);
  device.forEach(ListCandidates{grouped, groups.data(), keys.as<uint64_t>(), order.data()}, candidates);
  device.backend().sortByKey(keys.as<uint64_t>(), order.data(), sizeof(Index), candidates, keyBits);
  return order;
}

}  // namespace

Term Composer::leadingRows(Term matrix, Index count, const Ordering& ordering) {
  const Shape shape = this->matrix(matrix);
  return applyForOne(
      {.name = ordering.givesPositions ? "LeadingPositions" : "LeadingRows",
       .attributes = {double(ordering.column), double(ordering.descending)},
       .resultTypes =
           [=](const Types&) {
             return Types{Type::dense({count, ordering.givesPositions ? 1 : shape.cols})};
           },
       .evaluate =
           [=](Device& where, Values& in) {
             const Positions order = firstInOrder(matrixAt(in, 0), ordering.column, ordering.descending, count);
             return Values{ordering.givesPositions ? core::requireExact(positionsToMatrix(where, order), shape.rows)
                                                   : takeRows(matrixAt(in, 0), order)};
           }},
      std::move(matrix));
}

}  // namespace degree::core
