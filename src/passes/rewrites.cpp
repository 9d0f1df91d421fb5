#include <algorithm>

#include "src/passes/builder.h"
#include "src/passes/costs.h"

// Cheaper ways to a result, which look through the nodes of its operands. Those are dropped if nothing else uses them.

namespace degree::core::ir {
namespace {

using Class = FusionClass::Is;

std::optional<Term> multiplyOneHot(Composer& c, const Graph& graph, Ref a, Ref b) {
  const Node& oneHot = graph[a];
  if (!oneHot.is(Class::OneHot) || !graph[oneHot.args[0]].type.isAddressable() || !graph[b].type.isAddressable())
    return std::nullopt;
  const Term labels = Term::of(oneHot.args[0]);
  return a.transposed ? c.sumRowsByLabel(labels, oneHot.type.cols, Term::of(b)) : c.lookUpRows(labels, Term::of(b));
}

/// t(X) · (w * X) and t(w * X) · X, without the weighted copy.
std::optional<Term> weighWhileMultiplying(Composer& c, const Graph& graph, Ref a, Ref b) {
  if (!a.transposed || b.transposed) return std::nullopt;
  for (const auto& [plain, weighted] : {std::pair{a.node, b.node}, std::pair{b.node, a.node}}) {
    const Type& type = graph[plain].type;
    const Node& product = graph[weighted];
    if (type.form != Form::Dense || !product.is(Class::Map) || product.fusion.op != CellOp::Multiply ||
        std::ranges::count(product.args, Ref{plain}) != 1)
      continue;
    const Ref weights = product.args[product.args[0] == Ref{plain} ? 1 : 0];
    if (graph.typeOf(weights).shape() == Shape{type.rows, 1} &&
        c.device.backend().dense().weighsRows(type.rows, type.cols))
      return c.weightedGram(Term::of({plain}), Term::of(weights));
  }
  return std::nullopt;
}

/// (A / r) · B as (A · B) / r, for a far wider A than B whose row sums are r, as in a softmax. One pass over A then
/// gives both.
std::optional<Term> divideAfterMultiplying(Composer& c, const Graph& graph, Ref a, Ref b) {
  const Node& quotient = graph[a];
  if (a.transposed || !quotient.is(Class::Map) || quotient.fusion.op != CellOp::Divide ||
      quotient.type.form != Form::Dense ||
      quotient.type.cols <= std::max(fused::kWidestInRegisters, 16 * graph.colsOf(b)))
    return std::nullopt;
  const Node& sums = graph[quotient.args[1]];
  if (!sums.is(Class::Reduce) || sums.fusion.reduction != Reduction::Sum || sums.fusion.along != Along::Row ||
      quotient.args[1].transposed || sums.args[0] != quotient.args[0])
    return std::nullopt;
  return c.map(CellOp::Divide, c.product(Term::of(quotient.args[0]), Term::of(b)), Term::of(quotient.args[1]));
}

/// A loop computes what it does not change only once.
bool isHoisted(const Graph& graph, Ref operand, Ref other) {
  return graph[operand].isInvariant && !graph[other].isInvariant;
}

/// A few quantiles of a long column cost less than sorting it.
std::optional<Term> selectInsteadOfSorting(Composer& c, const Graph& graph, Ref sample, Ref probability) {
  constexpr Index kShortest = Index{1} << 16;
  constexpr int kMostSelections = 3;
  const Node& sort = graph[sample];
  const Ordering& ordering = sort.fusion.ordering;
  if (!sort.is(Class::Order) || ordering.descending || ordering.givesPositions || sort.type.cols > 1 ||
      sample.transposed || sort.type.rows < kShortest || sort.type.isInBlocks || !graph[probability].type.isScalar() ||
      isHoisted(graph, sample, probability))
    return std::nullopt;
  const auto selects = [&](const std::unique_ptr<Node>& node) {
    return node->is(Class::Opaque) && node->type.isScalar() && node->args.size() == 2 && node->args[0] == sort.args[0];
  };
  if (std::ranges::count_if(graph.nodes, selects) >= kMostSelections) return std::nullopt;
  return c.selectQuantile(Term::of(sort.args[0]), Term::of(probability));
}

/// The first few rows of a long order need no whole sort.
std::optional<Term> selectLeadingRows(Composer& c, const Graph& graph, Ref sorted, Ref start, Shape shape) {
  constexpr Index kShortest = Index{1} << 15;
  const Node& sort = graph[sorted];
  if (!sort.is(Class::Order) || sorted.transposed || graph[start].op != Op::Constant ||
      !graph[sort.args[0]].type.isAddressable())
    return std::nullopt;
  const auto [top, left] = std::div(toInteger(graph[start].constant), sort.type.cols);
  const Index bottom = top + shape.rows;
  if (sort.type.rows < std::max(kShortest, 256 * bottom)) return std::nullopt;
  return c.slice(c.leadingRows(Term::of(sort.args[0]), bottom, sort.fusion.ordering),
                 {top + 1, bottom, left + 1, left + shape.cols});
}

/// Of a product of dense matrices.
std::optional<std::array<Ref, 2>> factorsOf(const Graph& graph, Ref product) {
  const Node& node = graph[product];
  if (!node.is(Class::Product) || !graph[node.args[0]].type.isAddressable() ||
      !graph[node.args[1]].type.isAddressable())
    return std::nullopt;
  if (product.transposed) return {{graph.flip(node.args[1]), graph.flip(node.args[0])}};
  return {{node.args[0], node.args[1]}};
}

/// Whether (A · B) · C should become A · (B · C), for A of i x j, B of j x k and C of k x l.
bool paysToReassociate(Device& device, Index i, Index j, Index k, Index l) {
  const auto seconds = [&](double rows, double inner, double cols) {
    return stepSeconds(device, rows * inner + inner * cols + rows * cols, rows * inner * cols);
  };
  // Something else may need A · B, and then little must be lost.
  return seconds(j, k, l) + seconds(i, j, l) < seconds(i, k, l) + seconds(i, j, k) / 16;
}

std::optional<Term> reassociate(Composer& c, const Graph& graph, Ref a, Ref b) {
  if (graph[a].type.form != Form::Dense || graph[b].type.form != Form::Dense) return std::nullopt;
  const Index rows = graph.rowsOf(a);
  const Index inner = graph.colsOf(a);
  const Index cols = graph.colsOf(b);
  if (const auto left = factorsOf(graph, a);
      left && !isHoisted(graph, a, b) && paysToReassociate(c.device, rows, graph.colsOf((*left)[0]), inner, cols))
    return c.product(Term::of((*left)[0]), c.product(Term::of((*left)[1]), Term::of(b)));
  if (const auto right = factorsOf(graph, b);
      right && !isHoisted(graph, b, a) && paysToReassociate(c.device, cols, graph.colsOf((*right)[0]), inner, rows))
    return c.product(c.product(Term::of(a), Term::of((*right)[0])), Term::of((*right)[1]));
  return std::nullopt;
}

/// Of cell-wise steps on constants and on one sparse matrix, which `sparse` is set to: the value where that is zero.
std::optional<double> valueAtZeros(const Graph& graph, Ref value, int& sparse, int depth = 0) {
  constexpr int kDeepest = 4;
  const Node& node = graph[value];
  if (node.op == Op::Constant && isNumber(node.constant)) return toDouble(node.constant);
  if (value.transposed) return std::nullopt;
  if (isLikelySparse(graph, node) && (sparse < 0 || sparse == value.node)) {
    sparse = value.node;
    return 0;
  }
  if (!node.is(Class::Map) || node.type.form != Form::Dense || depth == kDeepest) return std::nullopt;
  std::array<double, 3> operands{};
  for (size_t k = 0; k < node.args.size(); ++k) {
    const std::optional<double> operand = valueAtZeros(graph, node.args[k], sparse, depth + 1);
    if (!operand) return std::nullopt;
    operands[k] = *operand;
  }
  return applyCellOp(node.fusion.op, operands[0], operands[1], operands[2]);
}

/// A sum that is the same at all of a sparse matrix's zeros needs only their number.
std::optional<Term> sumOverStoredCells(Composer& c, const Graph& graph, Ref terms) {
  int sparse = -1;
  const std::optional<double> atZeros = valueAtZeros(graph, terms, sparse);
  if (!atZeros || sparse < 0 || sparse == terms.node) return std::nullopt;
  const Shape shape = graph[sparse].type.shape();
  if (shape != graph[terms].type.shape() || shape.cols == 1) return std::nullopt;
  const Term matrix = Term::of({sparse});
  const Term zeros = c.map(CellOp::Subtract, double(shape.cells()), c.reduce(Aggregate::NonZeros, {}, matrix));
  return c.map(CellOp::Add, c.sum(c.map(CellOp::IfElse, matrix, Term::of(terms), 0.0)),
               c.map(CellOp::MultiplyNonZero, zeros, *atZeros));
}

/// An aggregate of each row of `S * t(v)`, as when labels spread through a graph, without the scaled copy of S.
std::optional<Term> scaleWhileReducing(Composer& c, const Graph& graph, Reduction reduction, Ref scaled) {
  const Node& product = graph[scaled];
  if (scaled.transposed || !product.is(Class::Map) || product.fusion.op != CellOp::Multiply) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Ref sparse = product.args[side];
    const Ref scales = product.args[1 - side];
    if (!sparse.transposed && isLikelySparse(graph, graph[sparse]) &&
        graph[sparse].type.shape() == product.type.shape() && scales.transposed &&
        graph[scales].type.form == Form::Dense && graph[scales].type.cols == 1)
      return c.reduceScaledRows(reduction, Term::of(sparse), Term::of({scales.node}));
  }
  return std::nullopt;
}

/// A general power takes several times as long as a root and a few products do.
std::optional<Term> expandPower(Composer& c, const Graph& graph, Ref base, Ref exponent) {
  constexpr Index kFewestCells = Index{1} << 16;
  if (graph[base].type.form != Form::Dense || graph[base].type.cells() < kFewestCells ||
      graph[exponent].op != Op::Constant || !isNumber(graph[exponent].constant))
    return std::nullopt;
  const double power = toDouble(graph[exponent].constant);
  const double halves = 2 * std::abs(power);
  if (halves < 1 || halves > 8 || halves != std::floor(halves) || power == 1) return std::nullopt;
  Term x = Term::of(base);
  Term product;
  if (int(halves) % 2 == 1) {
    // Unlike a root, such a power takes -0 and -Infinity as positive.
    x = c.map(CellOp::IfElse, c.map(CellOp::Equal, x, double(-INFINITY)), double(INFINITY), c.map(CellOp::Add, x, 0.0));
    product = c.map(power < 0 ? CellOp::InverseRoot : CellOp::Sqrt, x);
    if (power < 0 && halves > 1) x = c.map(CellOp::Square, product);
  }
  for (int k = 0; k < int(halves) / 2; ++k) product = product.isAbsent() ? x : c.map(CellOp::Multiply, product, x);
  return power < 0 && int(halves) % 2 == 0 ? c.map(CellOp::Divide, 1.0, product) : product;
}

}  // namespace

std::optional<Term> rewrite(Composer& c, const Graph& graph, const FusionClass& fusion, const std::vector<Ref>& args,
                            Shape result) {
  if (fusion.is == Class::Slice) return selectLeadingRows(c, graph, args[0], args[1], result);
  if (fusion.is == Class::Reduce && fusion.reduction == Reduction::Sum && !fusion.along)
    return sumOverStoredCells(c, graph, args[0]);
  if (fusion.is == Class::Reduce && fusion.reduction && fusion.along == Along::Row)
    return scaleWhileReducing(c, graph, *fusion.reduction, args[0]);
  if (fusion.is == Class::Quantile && args.size() == 2) return selectInsteadOfSorting(c, graph, args[0], args[1]);
  if (fusion.is == Class::Map && fusion.op == CellOp::Power) return expandPower(c, graph, args[0], args[1]);
  if (fusion.is != Class::Product) return std::nullopt;
  std::optional<Term> product = multiplyOneHot(c, graph, args[0], args[1]);
  if (!product) product = weighWhileMultiplying(c, graph, args[0], args[1]);
  if (!product) product = divideAfterMultiplying(c, graph, args[0], args[1]);
  return product ? product : reassociate(c, graph, args[0], args[1]);
}

}  // namespace degree::core::ir
