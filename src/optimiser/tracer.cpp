#include "src/optimiser/tracer.h"

#include <fmt/core.h>

#include "instructions/families/aggregates.h"
#include "instructions/families/cellwise.h"
#include "instructions/families/indexing.h"
#include "instructions/families/products.h"
#include "instructions/families/weighted.h"
#include "src/optimiser/foresight.h"

namespace degree::core::optimiser {
namespace {

using Refs = std::vector<Ref>;
/// Gives an instruction's result from its inputs, in the order of Instruction::inputs.
using Rule = Ref (*)(Graph& graph, const Refs& in, const Instruction& instruction);

Ref identity(Graph& /*graph*/, const Refs& in, const Instruction& /*instruction*/) { return in[0]; }

template <ScalarType type>
Ref cast(Graph& graph, const Refs& in, const Instruction& /*instruction*/) {
  return graph.cast(in[0], type);
}

template <CellOp op>
Ref fold(Graph& graph, const Refs& in, const Instruction& instruction) {
  Ref total = in[0];
  if (graph[total].form == Form::Other) throw Refusal{"an operand is a list"};
  for (size_t k = 1; k < in.size(); ++k) total = graph.cell(op, {total, in[k]}, instruction.outputs()[0]->declaredType);
  return total;
}

template <bool byColumn>
Ref sumOfProducts(Graph& graph, const Refs& in, const Instruction& /*instruction*/) {
  if (!graph[in[0]].isMatrix() || !graph[in[1]].isMatrix()) throw Refusal{"an operand is no matrix"};
  Ref product = graph.cell(CellOp::Multiply, {in[0], in[1]});
  const Node& third = graph[in[2]];
  if (third.op != Op::Literal || third.type == ScalarType::String || toDouble(third.literal) != 1) {
    product = graph.cell(CellOp::Multiply, {product, in[2]});
  }
  return graph.aggregate(Aggregate::Sum, byColumn ? std::optional(Along::Column) : std::nullopt, product);
}

Ref softmax(Graph& graph, const Refs& in, const Instruction& /*instruction*/) {
  const Ref largest = graph.aggregate(Aggregate::Max, Along::Row, in[0]);
  const Ref weights = graph.cell(CellOp::Exp, {graph.cell(CellOp::Subtract, {in[0], largest})});
  return graph.cell(CellOp::Divide, {weights, graph.aggregate(Aggregate::Sum, Along::Row, weights)});
}

void requireShape(const Graph& graph, Ref ref, Index rows, Index cols) {
  if (!graph[ref].isMatrix() || graph.rowsOf(ref) != rows || graph.colsOf(ref) != cols)
    throw Refusal{"an operand has the wrong shape"};
}

Ref product(Graph& graph, const Refs& in, const Instruction& instruction) {
  const auto& flags = static_cast<const AggregateBinaryInstruction&>(instruction);
  return graph.product(flags.transposesLeft() ? graph.transpose(in[0]) : in[0],
                       flags.transposesRight() ? graph.transpose(in[1]) : in[1]);
}

Ref selfProduct(Graph& graph, const Refs& in, const Instruction& instruction) {
  const Ref transposed = graph.transpose(in[0]);
  return static_cast<const MMTSJInstruction&>(instruction).isLeft() ? graph.product(transposed, in[0])
                                                                    : graph.product(in[0], transposed);
}

Ref chain(Graph& graph, const Refs& in, const Instruction& instruction) {
  requireShape(graph, in[1], graph.colsOf(in[0]), 1);
  Ref inner = graph.product(in[0], in[1]);
  if (in.size() == 3) {
    requireShape(graph, in[2], graph.rowsOf(in[0]), 1);
    const bool weighs = static_cast<const MMChainInstruction&>(instruction).hasWeights();
    inner = graph.cell(weighs ? CellOp::Multiply : CellOp::Subtract, {inner, in[2]});
  }
  return graph.product(graph.transpose(in[0]), inner);
}

Ref weightedDivide(Graph& graph, const Refs& in, const Instruction& instruction) {
  const auto& form = static_cast<const WeightedDivideInstruction&>(instruction).form();
  const Ref w = in[0];
  Ref terms = graph.product(in[1], graph.transpose(in[2]));
  requireShape(graph, w, graph.rowsOf(terms), graph.colsOf(terms));
  if (form.divides) {
    terms = graph.cell(CellOp::DivideNonZero, {w, in.size() == 4 ? graph.cell(CellOp::Add, {terms, in[3]}) : terms});
  } else if (form.subtracts && in.size() == 3) {
    terms = graph.cell(CellOp::IfElse, {w, graph.cell(CellOp::Subtract, {terms, w}), graph.literal(0.0)});
  } else {
    if (form.subtracts) requireShape(graph, in[3], graph.rowsOf(w), graph.colsOf(w));
    terms =
        graph.cell(CellOp::MultiplyNonZero, {w, form.subtracts ? graph.cell(CellOp::Subtract, {terms, in[3]}) : terms});
  }
  if (graph[w].form == Form::MaybeSparse && graph[terms].op != Op::Sampled)
    throw Refusal{"the factors of wdivmm are sparse or too wide"};
  return form.left ? graph.product(graph.transpose(terms), in[1]) : (form.right ? graph.product(terms, in[2]) : terms);
}

Ref cellwise(Graph& graph, const Refs& in, const Instruction& instruction) {
  const auto& cells = static_cast<const CellwiseInstruction&>(instruction);
  const auto count =
      std::count_if(cells.operands().begin(), cells.operands().end(), [](auto* operand) { return operand != nullptr; });
  return graph.cell(cells.op(), {in.begin(), in.begin() + count}, instruction.outputs()[0]->declaredType);
}

Ref aggregate(Graph& graph, const Refs& in, const Instruction& instruction) {
  const auto& unary = static_cast<const AggregateUnaryInstruction&>(instruction);
  return graph.aggregate(unary.aggregate(), unary.along(), in[0]);
}

const std::map<std::string, Rule>& bookkeepingRules() {
  using I = const Instruction&;
  static const std::map<std::string, Rule> kRules = {
      {"assignvar", identity},
      {"cpvar", identity},
      {"mvvar", identity},
      {"rmvar", identity},
      {"castdts", [](Graph& graph, const Refs& in, I) { return graph.toScalar(in[0]); }},
      {"castdtm", [](Graph& graph, const Refs& in, I) { return graph.toMatrix(in[0]); }},
      {"castvtd", cast<ScalarType::Double>},
      {"castvti", cast<ScalarType::Integer>},
      {"castvtb", cast<ScalarType::Boolean>},
      {"nrow", [](Graph& graph, const Refs& in, I) { return graph.literal(graph.colsOf(graph.transpose(in[0]))); }},
      {"ncol", [](Graph& graph, const Refs& in, I) { return graph.literal(graph.rowsOf(graph.transpose(in[0]))); }},
      {"length", [](Graph& graph, const Refs& in, I) { return graph.literal(graph.matrix(in[0]).cells()); }},
  };
  return kRules;
}

Rule ruleFor(const Instruction& instruction) {
  static const std::map<std::string, Rule> kRules = {
      {"r'", [](Graph& graph, const Refs& in, const Instruction&) { return graph.transpose(in[0]); }},
      {"ba+*", product},
      {"tsmm", selfProduct},
      {"mmchain", chain},
      {"wdivmm", weightedDivide},
      {"softmax", softmax},
      {"tak+*", sumOfProducts<false>},
      {"tack+*", sumOfProducts<true>},
      {"n+", fold<CellOp::Add>},
      {"n*", fold<CellOp::Multiply>},
      {"nmin", fold<CellOp::Min>},
      {"nmax", fold<CellOp::Max>},
  };
  if (instruction.hidesOperands()) return nullptr;

  if (instruction.outputs().size() != (instruction.opcode() == "rmvar" ? 0 : 1)) return nullptr;
  if (dynamic_cast<const CellwiseInstruction*>(&instruction) != nullptr) return cellwise;
  if (dynamic_cast<const AggregateUnaryInstruction*>(&instruction) != nullptr) return aggregate;
  for (const auto* rules : {&kRules, &bookkeepingRules()}) {
    if (const auto found = rules->find(instruction.opcode()); found != rules->end()) return found->second;
  }
  return nullptr;
}

}  // namespace

bool isTraceable(const Instruction& instruction) {
  return ruleFor(instruction) != nullptr || dynamic_cast<const ComposedInstruction*>(&instruction) != nullptr;
}

bool isSlicing(const Instruction& instruction) {
  return dynamic_cast<const RightIndexInstruction*>(&instruction) != nullptr;
}

bool isBookkeeping(const Instruction& instruction) { return bookkeepingRules().contains(instruction.opcode()); }

Ref Tracer::read(const Operand& operand) {
  if (operand.isLiteral()) return graph.literal(operand.literal);
  const auto found = effects.find(operand.slot);
  if (found == effects.end()) return readInput_(operand.slot);
  if (found->second.removed) throw Refusal{"a variable is not set"};
  return *found->second.value;
}

Ref Tracer::slice(const Instruction& instruction, const Refs& in) {
  if (graph[in[0]].form != Form::Dense) throw Refusal{"it takes a slice of a list or a sparse matrix"};
  Slice slice{{graph.rowsOf(in[0]), graph.colsOf(in[0])}, {in[1], in[2], in[3], in[4]}};
  const std::optional<Window> window = Foresight(graph, frame_).windowOf(slice);
  if (!window)
    throw Refusal{fmt::format("the bounds on line {} are not known beforehand to fit", instruction.location().line)};
  slice.shape = {window->rows(), window->cols()};
  const Ref part = graph.window(in[0], slice);
  return static_cast<const RightIndexInstruction&>(instruction).yieldsScalar() ? graph.toScalar(part) : part;
}

void Tracer::trace(const Instruction& instruction) {
  graph.origin = &instruction;
  Refs in;
  for (const auto& operand : instruction.inputs()) in.push_back(read(*operand));
  for (const auto& operand : instruction.removals()) remove(operand->slot);
  if (instruction.outputs().empty()) return;
  const auto* composed = dynamic_cast<const ComposedInstruction*>(&instruction);
  const auto single = [&] {
    return isSlicing(instruction) ? slice(instruction, in) : ruleFor(instruction)(graph, in, instruction);
  };
  const Refs out = composed != nullptr ? compose(*composed, in) : Refs{single()};
  for (size_t at = 0; at < instruction.outputs().size(); ++at)
    effects[instruction.outputs()[at]->slot] = {out[at], false};
}

}  // namespace degree::core::optimiser
