#include "instructions/primitives/composer.h"
#include "instructions/primitives/scatter_reduce.h"

// A one-hot matrix is made in two steps. The first checks its labels, so the second can be left out where only
// products use it.

namespace degree::core {
namespace {

/// The labels are the first operand.
RowPass passOverLabels(const Values& in, Index denseCols) {
  const Matrix& labels = matrixAt(in, 0);
  RowPass pass{labels->rows(), std::vector<bool>(in.size()), {std::nullopt}};
  pass.cuts[0] = true;
  pass.resultRowBytes = double(denseCols * labels->device().cellBytes());
  return pass;
}

Matrix checkLabels(Device& device, const Matrix& labels, Index width, const TableRules& rules) {
  const Observations observations{.col = {Broadcast::Full, labels->acquireDenseRead().data},
                                  .weight = {Broadcast::Constant, nullptr, 1},
                                  .rowIsPosition = true,
                                  .rules = rules,
                                  .fault = device.faultSink(kBadTableIndex)};
  Matrix checked = GPUObject::allocateDense(device, labels->rows(), 1);
  device.forEach(CheckLabels{observations, width, checked->acquireDenseWrite().data}, labels->rows(), 4);
  return checked;
}

Matrix lookUp(Device& device, const Matrix& labels, const Matrix& source) {
  LookUpRows kernel{labels->acquireDenseRead().data, source->acquireDenseRead(), nullptr};
  Matrix rows = GPUObject::allocateDense(device, labels->rows(), source->cols());
  kernel.out = rows->acquireDenseWrite().data;
  device.forEachInTeams(kernel, rows->rows(), rows->cols());
  return rows;
}

}  // namespace

Term Composer::oneHot(Term labels, Index width, const TableRules& rules) {
  const Shape shape{matrix(labels).cells(), width};
  if (shape.rows < 2 || width < 2 || matrix(labels).cols > 1) return table({}, std::move(labels), 1.0, shape, rules);
  checkShape(shape.rows, width);
  Term checked = applyForOne(
      {.name = "CheckLabels",
       .attributes = {double(width), double(rules.skipsNonPositive), double(rules.skipsFractions)},
       .resultTypes = [](const Types& in) { return Types{Type::dense(in[0].shape())}; },
       .evaluate = [=](Device& where, Values& in) { return Values{checkLabels(where, matrixAt(in, 0), width, rules)}; },
       .rowRule = [](const Values& in) { return passOverLabels(in, 1); }},
      std::move(labels));
  return applyForOne(
      {.name = "OneHot",
       .attributes = {double(width)},
       .resultTypes =
           [=](const Types& in) { return Types{{.form = Form::MaybeSparse, .rows = in[0].rows, .cols = width}}; },
       .evaluate =
           [=](Device&, Values& in) {
             return Values{tabulate({}, in[0], 1.0, Shape{matrixAt(in, 0)->rows(), width})};
           },
       .rowRule = [](const Values& in) { return passOverLabels(in, 0); },
       .fusion = {FusionClass::Is::OneHot}},
      std::move(checked));
}

Term Composer::lookUpRows(Term labels, Term matrix) {
  return applyForOne(
      {.name = "LookUpRows",
       .resultTypes =
           [](const Types& in) {
             return Types{Type::dense({in[0].rows, in[1].cols})};
           },
       .evaluate = [](Device& where, Values& in) { return Values{lookUp(where, matrixAt(in, 0), matrixAt(in, 1))}; },
       .rowRule = [](const Values& in) { return passOverLabels(in, matrixAt(in, 1)->cols()); },
       .fusion = {FusionClass::Is::LookUp}},
      std::move(labels), std::move(matrix));
}

Term Composer::sumRowsByLabel(Term labels, Index count, Term matrix) {
  return reduceGroups({GroupStatistic::Sum, 0, count}, std::move(matrix), std::move(labels), {});
}

}  // namespace degree::core
