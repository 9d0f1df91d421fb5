#pragma once

#include <array>
#include <string_view>

#include "instructions/primitives/primitive.h"

namespace degree::core {

enum class Aggregate { Sum, SumOfSquares, NonZeros, Product, Min, Max, Mean, Variance, IndexOfMin, IndexOfMax };
enum class Factorisation { Cholesky, SquareRoot, Determinant, Lu, Qr, Eigen, Singular };
enum class Pooling : int;
enum class ScanOp : int;
struct Convolution;
struct GroupRequest;
struct LowRankRule;
struct Lstm;
struct RandomRequest;
struct TableRules;
struct Windows;

/// The first and last row, and the first and last column, counted from 1.
using Bounds = std::array<Term, 4>;

/// What formulas are written against. Given values it computes, and given nodes it builds IR. Each primitive is
/// defined, with its rules, in the file that its comment names. Mistakes throw RunError.
class Composer {
 public:
  /// A block of a matrix: its shape, and the row-major position of its first cell.
  struct Selection {
    Shape shape;
    Term start;
    /// Whether it stands for a smaller block, whose size changes; see src/passes/padding.h.
    bool isPadded = false;
  };

  explicit Composer(Device& device) : device(device) {}
  virtual ~Composer() = default;

  virtual Type typeOf(const Term& term) const = 0;
  /// A scalar that the formula's course depends on. It may wait, and IR holds only while the scalar has that value.
  virtual Value setting(const Term& term) = 0;
  virtual Terms apply(Primitive&& primitive, Terms operands) = 0;
  /// Like a setting, but IR also holds for other bounds of that shape.
  virtual Selection select(const Term& matrix, const Bounds& bounds) = 0;
  virtual Term freshSeed() = 0;
  /// Whether it is cheaper to work on the transpose.
  virtual bool isStoredTransposed(const Term& /*matrix*/) const { return false; }
  /// Lets a formula of very many steps be stopped between them.
  virtual void checkpoint() {}

  // Checks, which name the term by its role or else by its operand.
  bool isMatrix(const Term& term) const { return typeOf(term).isMatrix(); }
  Shape matrix(const Term& term, std::string_view role = {}) const;
  const Term& require(const Term& term, Shape shape, std::string_view role) const;
  const Term& requireSquare(const Term& term) const;
  /// A row or a column of that length.
  const Term& requireVector(const Term& term, Index length, std::string_view role) const;
  const Term& scalar(const Term& term) const;
  const Term& numeric(const Term& term, std::string_view role) const;

  // Settings, converted as SystemDS's casts do.
  double number(const Term& term) { return toDouble(setting(scalar(term))); }
  int64_t integer(const Term& term) { return toInteger(setting(scalar(term))); }
  bool flag(const Term& term) { return toBoolean(setting(scalar(term))); }
  std::string text(const Term& term) { return toText(setting(scalar(term))); }
  /// A whole number from `least` up to 2^31 - 1.
  Index size(const Term& term, Index least, std::string_view role);

  /// map.cpp. `declared` is the type that the plan gives a scalar result.
  Term map(CellOp op, Term a, Term b = {}, Term c = {}, std::optional<ScalarType> declared = {});

  /// convert.cpp. Between scalars, and between a scalar and a 1x1 matrix.
  Term convert(Term scalar, ScalarType type);
  Term toScalar(Term cell);
  Term toMatrix(Term scalar);

  /// reduce.cpp. A column for the rows, a row for the columns, or without `along` a scalar.
  Term reduce(Aggregate aggregate, std::optional<Along> along, Term matrix);
  Term sum(Term matrix) { return reduce(Aggregate::Sum, {}, std::move(matrix)); }
  /// Of each row of `matrix * t(scales)`, for a column of scales.
  Term reduceScaledRows(Reduction reduction, Term matrix, Term scales);
  /// The sum, of all cells or of each column, of the product of two or three matrices of one shape.
  Term sumProducts(bool byColumn, Terms factors);

  /// scan.cpp. Down each column.
  Term scan(ScanOp op, Term matrix);
  /// z[i] = y[i] + w[i] · z[i-1], for the columns (y, w).
  Term recurrence(Term pairs);

  /// product.cpp.
  Term product(Term a, Term b);
  /// t(x) · (x · v), where `op` with the column `third`, if there is one, comes between the products.
  Term chain(Term x, Term v, CellOp op, Term third);
  /// t(x) · (weights * x), for a column of weights.
  Term weightedGram(Term x, Term weights);
  /// low_rank.cpp. A function of u · t(v) where the weights, the first of `cells`, are not zero; else 0.
  Term lowRank(const LowRankRule& rule, Term u, Term v, Terms cells);
  void requireFactors(const Term& whole, const Term& u, const Term& v) const;

  /// reshape.cpp.
  Term transpose(Term matrix);
  Term reshape(Term matrix, Shape shape, bool byRow = true);
  /// A column as a diagonal matrix, or the diagonal of a square one.
  Term diagonal(Term matrix);

  /// slice.cpp. `source` is a matrix of the block's shape, or a scalar.
  Term slice(Term matrix, Bounds bounds);
  Term update(Term target, Bounds bounds, Term source);

  /// concatenate.cpp. Side by side along a row, or one below the other along a column.
  Term concatenate(Terms parts, Along along);

  /// generate.cpp.
  Term fill(Shape shape, Term scalar);
  Term sequence(double from, double step, Index length);
  Term constant(HostMatrix cells);
  /// random.cpp. The request's own seed is not used.
  Term random(const RandomRequest& request, Term seed);
  /// A column of numbers from 1 to `range`.
  Term sample(Index range, Index size, bool withReplacement, Term seed);

  /// gather.cpp. The rows, going round from `first` in steps of 1 or -1.
  Term cycleRows(Term matrix, Index first, Index step);
  /// The rows or columns at which a vector is not zero.
  Term compact(Term matrix, Along lines, Term selection);
  /// Zeros outside the triangle, and inside it the matrix's cells or ones.
  Term triangle(Term matrix, bool lower, bool withDiagonal, bool keepsCells);
  Term contains(Term matrix, double value);

  /// sort.cpp. The rows or their positions, in the order of a column from 1 or of a vector of such.
  Term sort(Term matrix, Term by, bool descending, bool givesPositions);
  /// leading_rows.cpp. The first `count` of those, for a dense matrix of at least four times as many rows.
  Term leadingRows(Term matrix, Index count, const Ordering& ordering);
  /// sort.cpp. The distinct values of each line or of all cells, or how many there are.
  Term distinct(Term matrix, std::optional<Along> along, bool counts);
  Term distinctRows(Term matrix);
  /// For each cell x of a column, how many cells y of a row have `x op y`, or the last at which that is `wanted`.
  Term compareOuter(CellOp op, Term column, Term row, std::optional<bool> wanted = {});

  /// quantile.cpp. Of a sorted sample; without probabilities, the interquartile mean.
  Term quantiles(Term sample, Term probabilities);
  /// The same for one scalar probability, of a column that need not be sorted.
  Term selectQuantile(Term column, Term probability);

  /// scatter_reduce.cpp; see tabulate and aggregateGroups.
  Term table(Term rows, Term cols, Term weights, std::optional<Shape> shape, const TableRules& rules);
  /// The request's own matrices are not used.
  Term reduceGroups(const GroupRequest& request, Term target, Term groups, Term weights);
  /// one_hot.cpp. A table with a row for each cell of a vector, which counts that cell in its column.
  Term oneHot(Term labels, Index width, const TableRules& rules);
  /// The products of a one-hot matrix, and of its transpose, with a dense one. The labels are that primitive's operand.
  Term lookUpRows(Term labels, Term matrix);
  Term sumRowsByLabel(Term labels, Index count, Term matrix);
  /// exactness.cpp.
  Term requireExact(Term numbers, Index bound);

  /// solve.cpp and factorise.cpp.
  Term solve(Term a, Term b);
  Term inverse(Term matrix);
  Terms factorise(Factorisation kind, Term matrix);

  /// window.cpp. The operands of a convolution are the two that are not its result: images, weights, responses.
  Term convolve(const Convolution& convolution, Term first, Term second);
  /// With the gradient of the pooled form, it gives that of the images.
  Term pool(Pooling pooling, const Windows& windows, Term images, Term gradients = {});
  /// A vector's cells, each `times` times, as one row.
  Term repeatCells(Term vector, Index times);

  /// lstm.cpp; see Lstm::forward and Lstm::backward, which are told apart by their operands.
  Terms lstm(const Lstm& layer, Terms operands);

  /// fourier.cpp. The real and imaginary parts of each row's transform.
  Terms fourier(Term real, Term imaginary, bool inverse);
  /// Each row's windows of `length` cells, `stride` apart, as rows of their own.
  Term cutWindows(Term matrix, Index windows, Index length, Index stride);

  Device& device;

 private:
  template <class... Operands>
  Term applyForOne(Primitive&& primitive, Operands&&... operands) {
    Terms given = vectorOf<Term>(std::forward<Operands>(operands)...);
    while (!given.empty() && given.back().isAbsent()) given.pop_back();
    return applyToAll(std::move(primitive), std::move(given));
  }
  Term applyToAll(Primitive&& primitive, Terms operands) {
    return std::move(apply(std::move(primitive), std::move(operands))[0]);
  }
};

/// Computes on values.
class Calculator : public Composer {
 public:
  using Composer::Composer;

  Type typeOf(const Term& term) const final { return core::typeOf(term.value); }
  Value setting(const Term& term) final { return term.value; }
  Terms apply(Primitive&& primitive, Terms operands) final;
  /// A single row or column of a dense matrix whose index is still on the device is picked, and checked, there.
  Selection select(const Term& matrix, const Bounds& bounds) final;
  /// Only a run has seeds to give.
  Term freshSeed() override { throw RunError("there is no source of seeds here"); }
};

}  // namespace degree::core
