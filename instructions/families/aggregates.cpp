#include <fmt/core.h>

#include "instructions/families/families.h"
#include "instructions/formula.h"
#include "kernels/portable/cumulative.h"

namespace degree::core {
namespace {

InstructionFactory aggregating(Aggregate aggregate, std::optional<Along> along) {
  return composingForAnySize(1, 1, [=](Composer& c, Terms& in) { return c.reduce(aggregate, along, in[0]); });
}

void addInEveryDirection(OpcodeTable& table, const std::string& name, Aggregate aggregate, const std::string& what) {
  table.add("ua" + name, "A out [threads]", fmt::format("The {} of all cells.", what), aggregating(aggregate, {}));
  table.add("uar" + name, "A out [threads]", fmt::format("The {} of each row.", what),
            aggregating(aggregate, Along::Row));
  table.add("uac" + name, "A out [threads]", fmt::format("The {} of each column.", what),
            aggregating(aggregate, Along::Column));
}

InstructionFactory locating(Aggregate aggregate) {
  return [aggregate](Fields& fields) {
    if (fields.integer(3, 1) != 1) throw PlanError("only one index for each row is supported");
    return aggregating(aggregate, Along::Row)(fields);
  };
}

Term traceOf(Composer& c, Terms& in) { return c.sum(c.diagonal(c.requireSquare(in[0]))); }

InstructionFactory summingProducts(bool byColumn) {
  return [byColumn](Fields& fields) {
    const Value& third = fields.inputs(0, 3)[2]->literal;
    fields.output(3);
    return compose(Formula::of([byColumn, hasTwo = isNumber(third) && toDouble(third) == 1](Composer& c, Terms& in) {
                     const Shape shape = c.matrix(in[0]);
                     if (hasTwo) in.pop_back();
                     if (c.matrix(in[1]) == shape && (hasTwo || (c.isMatrix(in[2]) && c.matrix(in[2]) == shape)))
                       return c.sumProducts(byColumn, std::move(in));
                     Term product = c.map(CellOp::Multiply, in[0], in[1]);
                     if (!hasTwo) product = c.map(CellOp::Multiply, std::move(product), in[2]);
                     return c.reduce(Aggregate::Sum, byColumn ? std::optional(Along::Column) : std::nullopt, product);
                   }).ignoringSizes());
  };
}

InstructionFactory scanning(ScanOp op) {
  return composing(1, 1, [op](Composer& c, Terms& in) { return c.scan(op, in[0]); });
}

Term runningRowSums(Composer& c, Terms& in) { return c.transpose(c.scan(ScanOp::Sum, c.transpose(in[0]))); }

}  // namespace

void addAggregateOpcodes(OpcodeTable& table) {
  addInEveryDirection(table, "+", Aggregate::Sum, "sum");
  addInEveryDirection(table, "k+", Aggregate::Sum, "sum");
  addInEveryDirection(table, "sqk+", Aggregate::SumOfSquares, "sum of squares");
  addInEveryDirection(table, "*", Aggregate::Product, "product");
  addInEveryDirection(table, "min", Aggregate::Min, "minimum");
  addInEveryDirection(table, "max", Aggregate::Max, "maximum");
  addInEveryDirection(table, "mean", Aggregate::Mean, "mean");
  addInEveryDirection(table, "var", Aggregate::Variance, "sample variance");
  table.add("uarimax", "A out [threads] [1]", "The last column with each row's maximum.",
            locating(Aggregate::IndexOfMax));
  table.add("uarimin", "A out [threads] [1]", "The last column with each row's minimum.",
            locating(Aggregate::IndexOfMin));
  table.add("uatrace", "A out [threads]", "The sum of the diagonal.", composing(1, 1, traceOf));
  table.add("uaktrace", "A out [threads]", "The sum of the diagonal.", composing(1, 1, traceOf));
  table.add("tak+*", "A B C out [threads]", "The sum of A * B * C.", summingProducts(false));
  table.add("tack+*", "A B C out [threads]", "The column sums of A * B * C.", summingProducts(true));
  const char* fields = "A out [threads] [inPlace]";
  table.add("ucumk+", fields, "Running sums down the columns.", scanning(ScanOp::Sum));
  table.add("urowcumk+", fields, "Running sums along the rows.", composing(1, 1, runningRowSums));
  table.add("ucum*", fields, "Running products down the columns.", scanning(ScanOp::Product));
  table.add("ucummin", fields, "Running minima down the columns.", scanning(ScanOp::Min));
  table.add("ucummax", fields, "Running maxima down the columns.", scanning(ScanOp::Max));
  table.add("ucumk+*", fields, "z[i] = y[i] + w[i] * z[i-1], for the two columns y and w.",
            composing(1, 1, [](Composer& c, Terms& in) { return c.recurrence(in[0]); }));
}

}  // namespace degree::core
